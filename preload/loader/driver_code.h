// The code of the driver and of CUPTI, whose clock reads and waits are not the program's.
#pragma once

#include <stdbool.h>

// Adds the library that holds this address.
void driver_code_add(const void *address);
bool is_driver_code(const void *address);
