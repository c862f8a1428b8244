#include "preload/objects/host_function.h"

atomic_uint queued_wrapper_count;
atomic_uint node_wrapper_count;

static _Atomic CUhostFn node_runner;

void host_node_substitute(CUhostFn *function, void **data, CUhostFn runner, HostFunction *own) {
  node_runner = runner;
  *function = runner;
  *data = own;
}

void host_node_unwrap(CUhostFn *function, void **data) {
  if (!*function || *function != node_runner) return;
  const HostFunction *own = *data;
  *function = own->function;
  *data = own->data;
}
