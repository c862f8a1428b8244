// Hands out hooks where a program asks for a function by name.
#pragma once

// The hook that stands in for what a look-up of `symbol` found, or else `function` itself.
void *lookup_hook_for(const char *symbol, void *function);
