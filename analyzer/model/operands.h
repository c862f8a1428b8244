// The memory that kernels, copies and the nodes of graphs are given. It is read when asked for.
#pragma once

#include "analyzer/model/model.h"
#include "record.h"

// A kernel's, laid out as record.h says.
typedef struct {
  uint32_t function;  // kernel_functions.id
  uint32_t stack;
  bool is_cut;  // it has more pointers than these
  size_t word_count;
  uint64_t words[MAX_ARGUMENT_WORDS];
} KernelArguments;

// A copy or a memset.
typedef struct {
  uint64_t destination, source, bytes;
  uint32_t row_bytes, rows, destination_pitch, source_pitch;
} Transfer;

void call_arguments(const Model *model, uint32_t launch, KernelArguments *arguments);
// Whether the pointers in that parameter are the kernel's operands, and not leftovers.
bool kernel_uses_parameter(const KernelFunction *function, size_t parameter);
Transfer call_transfer(const Model *model, uint32_t call);

typedef enum { NODE_KERNEL, NODE_TRANSFER, NODE_UNKNOWN, NODE_PLAIN } NodeKind;

typedef struct {
  NodeKind kind;  // a plain one touches no memory, and an unknown one may wait for other streams
  uint32_t stack;
  KernelArguments arguments;
  Transfer transfer;
} GraphNode;

// Visits the nodes in their order, for as long as the visitor returns true.
void graph_visit_nodes(const Model *model, uint32_t contents,
                       bool (*visit)(void *context, const GraphNode *node), void *context);
// How many nodes differ between two graphs of one topology.
int64_t graph_changed_nodes(const Model *model, uint32_t contents, uint32_t other);

// Under --graph-nodes, one run of a node.
typedef struct {
  int64_t launch;  // equal for the nodes of one launch
  uint32_t stack;
  Interval when;
} NodeRun;

typedef ARRAY(NodeRun) NodeRuns;

// The runs of a graph's nodes that have either stack, by launch and then by start.
NodeRuns graph_node_runs(const Model *model, uint32_t contents, uint32_t stack, uint32_t other_stack);
