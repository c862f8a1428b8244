// Symbol look-ups that go past cuwhy's own dlsym hook.
#pragma once

// NULL where the symbol is missing, and no error is left for dlerror. RTLD_NEXT means after cuwhy.
void *lookup_quietly(void *handle, const char *symbol);

// Looks in the library that holds `address` and in what it depends on. Never returns a hook.
void *lookup_beside(const void *address, const char *symbol);

// The hook that stands in for what a look-up of `symbol` found, or else `function` itself.
void *lookup_hook_for(const char *symbol, void *function);

// What a linked call from `caller` would have reached without cuwhy.
void *lookup_linked(const void *caller, const char *symbol);
