// One process's run as a graph: host calls, the host time between them, GPU operations and callback
// runs, and what each had to wait for. docs/model.md describes it.
//
// Calls, ops, threads and streams are named by their index. Index 0 means "none" and holds a zeroed
// element, so loops start at 1 and every stored index may be followed. Times are the trace's own
// nanoseconds, and nothing ends before it starts. Rules only read the model.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "analyzer/software/traits.h"
#include "analyzer/trace/trace.h"
#include "analyzer/util/map.h"
#include "analyzer/util/memory.h"
#include "analyzer/util/strings.h"
#include "call_kind.h"

#define MICROSECOND INT64_C(1000)
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)

// How far the GPU's timestamps may disagree with the host's.
#define CLOCK_SKEW (50 * MICROSECOND)
// An op that starts later than this after it is ready was held up by something that the model lacks.
#define PLAUSIBLE_DELAY (200 * MICROSECOND)

typedef struct {
  int64_t start, end;
} Interval;

typedef ARRAY(Interval) Intervals;
typedef ARRAY(uint32_t) Indexes;

// Call.marks
enum {
  MARK_FAILED = 1 << 0,        // returned an error, and so enqueued and awaited nothing
  MARK_NOT_READY = 1 << 1,     // a query whose work was still running
  MARK_IN_SCOPE = 1 << 2,      // is one of the calls that the report is about
  MARK_WAITS = 1 << 3,         // cannot return before `awaited` is complete, if it is not already
  MARK_QUEUE_FULL = 1 << 4,    // a launch that waited for room in its queue
  MARK_POLLING = 1 << 5,       // a query that follows a "not ready" answer to the same question
  MARK_POLLED = 1 << 6,        // a "not ready" answer in a loop that went on until the work was done
  MARK_WOKEN = 1 << 7,         // has entries in Model.wakes
  MARK_RECURS = 1 << 8,        // is made in a loop's step, and not for the first time
  MARK_NESTED = 1 << 9,        // made inside `previous`, as NVRTC calls cuInit; no other call's `previous`
  MARK_AFTER_PAUSE = 1 << 10,  // recording was off for some of the time since `previous`
};

typedef struct {
  int64_t start, end;
  uint32_t thread, stream;
  uint32_t previous;        // the thread's call before this one
  uint32_t stack;           // the trace's id; 0 for none
  uint32_t blamed_stack;    // `stack`, or for a foreign one that of the user's thread that it works for
  uint32_t object, detail;  // the trace's ids, as call_kind.h describes them
  uint32_t op;              // what it put on its stream
  uint32_t awaited;         // the op that was complete when it returned; see also MARK_WAITS
  uint32_t extra;           // use call_extra
  uint32_t step;            // the one that it is made in, on whatever thread
  uint16_t api;             // use call_name
  uint16_t flags;           // CALL_*
  uint16_t marks;           // MARK_*
  uint8_t kind;             // a CallKind
} Call;

// What kernel launches lack. For them it is all zeroes.
typedef struct {
  uint64_t id;  // call_log.id
  uint64_t address, source, bytes;
  int32_t result;
  uint32_t call;
} CallExtra;

typedef enum {
  OP_MARKER,  // takes no time: an event record or wait, a stream-ordered allocation or free
  OP_JOIN,    // on no stream: all that a sync waits for, where that is more than one op
  OP_CALLBACK,
  OP_KERNEL,  // this kind and those below are the GPU's own work
  OP_COPY,
  OP_MEMSET,
  OP_GRAPH,
} OpKind;

enum { WHOLE_DEVICE = 1 << 15 };
enum { QUEUE_DEPTH = 1024 };  // the launches that a stream holds before the next one blocks

// Ops are in the order of their calls. Failed and captured calls have none.
typedef struct {
  int64_t start, end;  // where not `timed`, both are the moment at which it could have started
  uint32_t call, stream;
  uint32_t previous, next;  // on its stream
  uint32_t first_edge;      // use op_edges
  uint16_t share;           // how much of the device it fills, out of WHOLE_DEVICE
  uint8_t kind;             // an OpKind
  bool timed : 1;
  bool waits_for_peer : 1;  // a collective's kernel, whose duration is not useful work
} Op;

typedef enum {
  EDGE_EVENT,    // from an event's record to a wait for it
  EDGE_BARRIER,  // between the legacy default stream and a blocking stream, either way
  EDGE_JOIN,
} EdgeKind;

// An op follows its call, its `previous` and its edges. Edges come from earlier ops, and those that
// other edges imply are left out.
typedef struct {
  uint32_t from;
  uint32_t kind;  // an EdgeKind
} Edge;

typedef struct {
  int64_t start, end;
  int64_t cpu_ns, gil_ns;
  uint32_t call;   // that enqueued it, or put it in a graph
  uint32_t op;     // its own, or for a host node the graph launch that it ran in; 0 where unknown
  uint32_t frame;  // the program's function, for trace_frame
  bool in_graph;
} CallbackRun;

typedef enum {
  WAIT_SLEEP,
  WAIT_THREAD,
  WAIT_GIL,
  WAIT_SOCKET,
  WAIT_PIPE,
  WAIT_TERMINAL,
  WAIT_FILE,
  WAIT_POLL,
  WAIT_KINDS,
} WaitKind;

// A thread blocked outside CUDA.
typedef struct {
  int64_t start, end;
  uint32_t thread, stack;
  uint32_t call;  // the thread's next call; 0 after its last
  uint8_t kind;   // a WaitKind
  bool woken;     // by another thread's call or by a callback
  bool by_callback;
  bool outside;  // for input from outside the program, such as a request
} Wait;

// `call` could not start before another thread's call had returned, or before a callback ran.
typedef struct {
  uint32_t call;
  uint32_t by_call, by_op;  // one of them
  uint32_t by_gap;          // the call after `by_call`: the signal came in the gap before it

  int64_t blocked_ns;  // how much of the host time before `call` was spent waiting for that
} Wake;

typedef struct {
  int64_t id, tid;  // the trace's
  int64_t end;      // 0 where it outlived the trace
  char *name;       // never NULL
  Indexes calls;

  bool enqueues;  // whether it ever gave the GPU work
} Thread;

typedef enum { STREAM_NON_BLOCKING, STREAM_BLOCKING, STREAM_PER_THREAD, STREAM_LEGACY } StreamKind;

typedef struct {
  int64_t id;           // the trace's
  uint32_t context;     // from 0, below Model.context_count
  uint32_t device;      // an index into Model.devices
  uint32_t created_by;  // a call
  uint8_t kind;         // a StreamKind
} Stream;

typedef struct {
  int64_t ordinal;
  char *name;  // never NULL
  int64_t memory_bytes;
  int64_t capability_major, capability_minor, sm_count, threads_per_sm, blocks_per_sm, registers_per_sm,
      shared_bytes_per_sm;
  Intervals busy;  // when it did useful work: sorted and disjoint
} Device;

typedef struct {
  const char *name;           // never NULL
  const char *mangled_name;   // NULL where unknown
  uint32_t twin;              // the first id with this name: a kernel has one for each load of its module
  uint32_t image;             // module_images.id
  uint64_t large_parameters;  // a bit for each that is a struct of over 128 bytes
  bool lacks_parameters;      // the driver did not tell their layout
  KernelSign sign;
} KernelFunction;

typedef struct {
  uint32_t function;  // kernel_functions.id
  uint32_t grid[3];
  uint16_t share;
  bool waits_for_peer;
} Shape;

typedef struct {
  uint32_t node_count;
  uint64_t topology;                        // equal where nodes and edges are, whatever the parameters
  Indexes recorded_events, awaited_events;  // by its event nodes
  uint16_t share;
} GraphContents;

// One turn of one of the program's main loops. Steps do not overlap, in calls or in time.
typedef struct {
  Interval when;  // it ends once the host and the GPU are both done with it
  uint32_t first_call;
  uint32_t number;  // in its loop, from 1, counting the warm-up's and those that only the history shows
  uint32_t seen;    // the same without the latter
  uint32_t loop;
  uint32_t run;  // equal for steps of one loop that follow each other without a break
} Step;

enum { MOST_MAIN_LOOPS = 16 };

// A stretch of one thread's calls.
typedef struct {
  uint32_t first, last;
  uint32_t turns;
} InnerRun;

typedef struct {
  uint32_t site;            // of the user's line at the top of its body
  uint32_t stack;           // of a call there
  uint32_t parent;          // the loop in whose steps it runs; 0 for a main loop
  bool is_librarys;         // the user's line only calls what loops
  uint32_t count, warm_up;  // turns; the latter came first, and are one-offs
  int64_t time;
  Intervals when;  // of a main loop's steps, within the scope
  // Of an inner loop:
  uint32_t inner_site;  // the line at the top of its body, be it a library's
  ARRAY(InnerRun) runs;
  Indexes turn_starts;  // calls
} Loop;

typedef enum { MODE_FULL, MODE_EVENTS, MODE_LIGHT, MODE_WATCH } RecordingMode;

// Time that tracing took in a call, or in the host time before it, beyond what every call costs.
typedef struct {
  uint32_t call;
  bool inside;
  int64_t ns;
} OwnTime;

typedef struct Model {
  Trace *trace;
  RecordingMode mode;
  int64_t start, end;  // of the first call, and of the last call or op
  int64_t origin;      // what the report's moments count from
  // These three are sorted and disjoint.
  Intervals windows;     // when recording was on, if it `has_pauses`
  Intervals host_scope;  // the host's time that the report is about
  Intervals scope;       // that, and the time in which the work enqueued in it ran
  bool has_pauses;
  int64_t kept_from;           // where --keep has deleted what came before; else 0
  Interval asked;              // by --from and --to, which may reach past the calls
  ARRAY(int64_t) resumptions;  // when recording began or went on after a pause, in order

  const Intervals *busy;  // when any device did useful work
  Intervals busy_on_several;

  ARRAY(Call) calls;  // by start
  ARRAY(CallExtra) extras;
  ARRAY(Op) ops;
  ARRAY(Edge) edges;
  ARRAY(Thread) threads;
  ARRAY(Stream) streams;
  ARRAY(Loop) loops;  // the main ones first
  ARRAY(Step) steps;
  Indexes turn_starts;  // the first call of each step, and of each turn of a warm-up
  uint32_t main_loop_count, run_count;
  uint32_t context_count;
  // The arrays below have no "none": their loops start at 0.
  ARRAY(Device) devices;         // at least one
  ARRAY(CallbackRun) callbacks;  // by start, which is their order on the driver's thread
  ARRAY(Wait) waits;             // by call, then start
  ARRAY(Wake) wakes;             // by call
  ARRAY(OwnTime) own_times;      // by call
  ARRAY(char *) api_names;
  ARRAY(KernelFunction) functions;  // this and the next two have a "none"
  ARRAY(Shape) shapes;
  ARRAY(GraphContents) graphs;

  size_t work_count, timed_work_count;  // ops that are the GPU's own work
  size_t kind_counts[KIND_COUNT];       // calls of each kind
  size_t earlier_collectives;           // launched before the trace's piece
  bool failed_earlier;                  // a call did, in what was cut from the part
  int64_t hook_cost_ns;
  int64_t cupti_until;  // CUPTI timed the work that was enqueued before this
  bool graph_nodes_timed;
  Map queued_behind;  // from a callback's op to that of the callback which ran before it
  bool damaged;       // a table could not be read to its end
  Map thread_by_id, stream_by_id, function_by_id, shape_by_id, graph_by_id;
  struct History *history;  // NULL where the trace has none
  Strings names;
  struct Operators *operators;  // these four are filled when first asked
  struct Passes *passes;
  struct SampleStore *samples;
  struct HoldingStore *holdings;
} Model;

typedef struct {
  double from_s, to_s;  // as in AnalysisOptions
  const char *range;
  bool parallel;
} ModelOptions;

// Returns NULL, with `error` set, where the trace cannot be read or the options select nothing.
Model *model_load(Trace *trace, const ModelOptions *options, Error *error);
void model_free(Model *model);

// From the trace's ids to indexes; 0 where there is none. Kernel launches are not found by id.
uint32_t model_call_by_id(const Model *model, int64_t id);
uint32_t model_thread_by_id(const Model *model, int64_t id);

// Brings a time or a duration read from the trace into the range in which sums cannot overflow.
int64_t model_time(const Model *model, int64_t untrusted);
int64_t model_duration(int64_t untrusted);

// The call that the thread was inside of at that time, or 0.
uint32_t call_around(const Model *model, uint32_t thread, int64_t time);
// The first call that starts at or after `time`, or the number of calls.
size_t call_position(const Model *model, int64_t time);
// The thread's first call that starts at or after `time`, as a position in Thread.calls.
size_t thread_position(const Model *model, uint32_t thread, int64_t time);
uint32_t call_next(const Model *model, uint32_t call);  // on its thread

uint32_t longest_loop(const Model *model);                 // 0 where there is none
uint32_t model_step_at(const Model *model, int64_t time);  // 0 where the time is in none
uint32_t model_turn_of(const Model *model,
                       uint32_t call);  // how many of Model.turn_starts are at or before it
// Whether the thread was started for one step of a loop.
static inline bool thread_is_a_step(const Model *model, uint32_t thread) {
  const Indexes *calls = &model->threads.items[thread].calls;
  if (!calls->count) return false;
  const Call *first = &model->calls.items[calls->items[0]];
  return model->steps.items[first->step].first_call == calls->items[0] && calls->items[0] > 1 &&
         (first->step + 1 == model->steps.count ||
          model->calls.items[model->steps.items[first->step + 1].first_call].thread != thread);
}
static inline uint32_t call_loop(const Model *model, uint32_t call) {
  return model->steps.items[model->calls.items[call].step].loop;
}

// Whether recording was off at some time between the two, so that calls and clock reads went unseen.
bool model_pauses_between(const Model *model, int64_t from, int64_t to);

const char *call_name(const Model *model, uint32_t call);  // "cudaMalloc"; never NULL
// A copy between devices that waits for all the work of both, and that all their later work waits for.
bool call_serializes_devices(const Model *model, uint32_t call);
const char *call_operator(const Model *model,
                          uint32_t call);  // "aten::conv2d"; NULL for none. Equal names have equal pointers
uint32_t call_site(const Model *model, uint32_t call);  // of its blamed stack

// A call's duration is the time for which it waited for the GPU, and then its own cost.
int64_t call_wait_ns(const Model *model, uint32_t call);
int64_t call_cost_ns(const Model *model, uint32_t call);

// The host time between the thread's previous call and this one; empty for its first, and after a pause.
Interval call_gap(const Model *model, uint32_t call);
const Wait *call_waits(const Model *model, uint32_t call, size_t *count);  // those in its gap
const Wake *call_wakes(const Model *model, uint32_t call, size_t *count);

// The sum of Model.own_times inside the call, or in its gap.
int64_t call_own_time(const Model *model, uint32_t call, bool inside);

const KernelFunction *model_function(const Model *model, uint32_t id);  // without a name where unknown
const Shape *call_shape(const Model *model, uint32_t call);             // of a launch; zeroes where unknown
const GraphContents *call_graph(const Model *model, uint32_t call);     // of a graph's call; the same

const KernelFunction *op_function(const Model *model, const Op *kernel);
bool model_has_kernel(const Model *model, unsigned flags);  // with any of these KERNEL_*
const Edge *op_edges(const Model *model, uint32_t op, size_t *count);
// How long the device of the call's stream did no useful work in that time.
int64_t idle_during(const Model *model, const Call *call, Interval when);
// When its call, its stream and its edges would have let it start.
int64_t op_ready(const Model *model, uint32_t op);

// Room for the deepest stack, with its inlined functions.
enum { MAX_STACK_FRAMES = 384 };

Traits stack_traits(const Model *model, uint32_t stack);
Traits call_traits(const Model *model, uint32_t call);
// Whether a library's thread made it for one of the user's, as in a backward pass.
bool call_is_delegated(const Model *model, uint32_t call);

int64_t intervals_length(const Intervals *intervals);
int64_t intervals_overlap_many(const Intervals *sorted, Interval interval);  // serves intervals_overlap
size_t intervals_after(const Intervals *sorted, int64_t time);               // the first that ends after it
void intervals_add(Intervals *intervals, Interval interval);  // joins it to the last where they touch
void intervals_clip(Intervals *sorted, const Intervals *to);
int interval_by_start(const void *a, const void *b);  // for qsort
void intervals_merge(Intervals *intervals);           // makes them sorted and disjoint

typedef ARRAY(int64_t) Durations;
int64_t median_of(Durations *values);  // sorts them; 0 for none

static inline int64_t earlier(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t later(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t length_of(Interval interval) { return later(0, interval.end - interval.start); }
static inline Interval interval_within(Interval interval, Interval bounds) {
  return (Interval){later(interval.start, bounds.start), earlier(interval.end, bounds.end)};
}
static inline int64_t overlap_of(Interval a, Interval b) { return length_of(interval_within(a, b)); }
// For disjoint intervals. Most lists, such as a run's scope, have one.
static inline int64_t intervals_overlap(const Intervals *sorted, Interval interval) {
  return sorted->count > 1 ? intervals_overlap_many(sorted, interval)
         : sorted->count   ? overlap_of(sorted->items[0], interval)
                           : 0;
}
static inline double to_seconds(int64_t ns) { return (double)ns / 1e9; }

static inline bool model_computes(const Model *model) {
  return model->kind_counts[KIND_LAUNCH] || model->kind_counts[KIND_GRAPH_LAUNCH];
}

static inline const Device *op_device(const Model *model, const Op *op) {
  return &model->devices.items[model->streams.items[op->stream].device];
}

static inline const CallExtra *call_extra(const Model *model, const Call *call) {
  return &model->extras.items[call->extra];
}
static inline MemoryKind call_source_memory(const Call *call) {
  return (MemoryKind)(call->flags >> CALL_SOURCE_SHIFT & CALL_MEMORY_MASK);
}
static inline MemoryKind call_destination_memory(const Call *call) {
  return (MemoryKind)(call->flags >> CALL_DESTINATION_SHIFT & CALL_MEMORY_MASK);
}
static inline bool memory_is_on_host(MemoryKind memory) {
  return memory == MEMORY_PAGEABLE || memory == MEMORY_PINNED;
}
static inline bool is_sync(CallKind kind) {
  return kind == KIND_STREAM_SYNC || kind == KIND_EVENT_SYNC || kind == KIND_CONTEXT_SYNC;
}
static inline bool call_launches(const Call *call) {
  return call->kind == KIND_LAUNCH || call->kind == KIND_GRAPH_LAUNCH;
}
static inline bool call_allocates(const Call *call) {
  return call->kind >= KIND_ALLOC_DEVICE && call->kind <= KIND_ALLOC_MAPPED;
}
static inline bool call_frees(const Call *call) {
  return call->kind >= KIND_FREE_DEVICE && call->kind <= KIND_FREE_MAPPED;
}
static inline bool call_uploads(const Call *call) {
  return call->kind == KIND_COPY && memory_is_on_host(call_source_memory(call));
}
// A copy that returns only once it has run.
static inline bool call_waits_for_own_op(const Call *call) { return call->op && call->awaited == call->op; }
// A sync, or a copy or a polling loop that acts as one; not a launch that waits for room in its queue.
static inline bool call_synchronizes(const Call *call) {
  return (call->marks & MARK_WAITS) && (!call->op || call->awaited == call->op);
}
static inline bool call_frees_and_waits(const Call *call) {
  return (call->kind == KIND_FREE_DEVICE || call->kind == KIND_FREE_PINNED) && call_synchronizes(call);
}
static inline bool call_in_scope(const Call *call) { return call->marks & MARK_IN_SCOPE; }
static inline int64_t call_duration(const Call *call) { return call->end - call->start; }
static inline int64_t op_duration(const Op *op) { return op->end - op->start; }
static inline bool op_computes(const Op *op) { return op->kind == OP_KERNEL || op->kind == OP_GRAPH; }
static inline bool op_is_timed_kernel(const Op *op) { return op->kind == OP_KERNEL && op->timed; }
static inline bool op_is_work(const Op *op) { return op->kind >= OP_KERNEL; }
