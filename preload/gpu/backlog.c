#include "preload/gpu/backlog.h"

Signal collector_signal;
atomic_bool collector_behind;
