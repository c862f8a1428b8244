#pragma once

#include "analyzer/model/builds.h"

// Gives each build its cause.
void builds_classify(const Model *model, Builds *builds);
