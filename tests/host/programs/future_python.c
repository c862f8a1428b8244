// Looks like an interpreter of a version that cuwhy does not know.
#include "tests/host/probe.h"

__attribute__((visibility("default"))) const char *Py_GetVersion(void) { return "3.99.0 (main)"; }

int main(void) { probe_mark(""); }
