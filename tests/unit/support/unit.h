// cmocka, with the headers that it needs first. Its fail() gives way to the analyzer's.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include "analyzer/util/error.h"

#include <cmocka.h>

#undef fail
