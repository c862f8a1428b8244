// Reads a Python str as UTF-8, without the interpreter's help.
#pragma once

#include "preload/stack/python_layout.h"
#include "record.h"

// Enough for the store to see that a text is too long, and mark it as cut.
enum { MAX_PYTHON_STRING_BYTES = MAX_NAME_BYTES + 8 };

// The text lies in the string itself or in `buffer`.
Value python_string(const PythonLayout *layout, const void *string, char buffer[MAX_PYTHON_STRING_BYTES]);
