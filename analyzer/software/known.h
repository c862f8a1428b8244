// The form of the one table of other people's software. known.c holds it.
#pragma once

#include <stdbool.h>

// The terms in which advice is given. A later one wins where a stack has several, as Triton's has when
// PyTorch calls it.
typedef enum {
  TOOLKIT_CUDA,
  TOOLKIT_THRUST,
  TOOLKIT_PYTORCH,
  TOOLKIT_CUPY,
  TOOLKIT_JAX,
  TOOLKIT_WARP,
  TOOLKIT_NUMBA,
  TOOLKIT_TRITON,
  TOOLKIT_INDUCTOR,
  TOOLKIT_COUNT,
} Toolkit;

enum {
  TRAIT_THROUGH_LIBRARY = 1 << 0,  // the user's code did not make the call itself
  TRAIT_RUNTIME = 1 << 1,          // the CUDA runtime made the call
  TRAIT_PYTHON = 1 << 2,
  TRAIT_FRAMEWORK = 1 << 3,        // runs GPU work or the program for another, so its caller says more
  TRAIT_HANDLE_LIFETIME = 1 << 4,  // a handle or plan is being made or destroyed
  TRAIT_EMPTIES_CACHE = 1 << 5,
  TRAIT_TUNING = 1 << 6,  // an autotuner is trying its candidates
  TRAIT_IMPORTING = 1 << 7,
  TRAIT_COMPILING = 1 << 8,      // inside a compiler that makes CUDA calls of its own
  TRAIT_GRAPH_CAPTURE = 1 << 9,  // a framework is entering or leaving a capture
  TRAIT_LOADING = 1 << 10,       // a data loader
  TRAIT_DELEGATING = 1 << 11,    // waits for the program's own helpers or compilers
  TRAIT_BACKWARD = 1 << 12,
  TRAIT_OPTIMIZER = 1 << 13,
  TRAIT_TIMING = 1 << 14,     // reads the clock to time what its caller gives it
  TRAIT_C_LIBRARY = 1 << 15,  // passes a call such as clock_gettime on
  TRAIT_DRIVER = 1 << 16,
  TRAIT_SPAWNING = 1 << 17,  // starts a worker process from a command line
  // Keeps its memory and streams to itself. A stack has this only from the frame that made the call.
  TRAIT_CLOSED = 1 << 18,
  TRAIT_WRAPPING = 1 << 19,         // makes a context manager or a decorator of a function
  TRAIT_ALGORITHMS = 1 << 20,       // a part of a framework that is a library built on it
  TRAIT_WORKER = 1 << 21,           // a thread that runs what another has asked for
  TRAIT_MODULE = 1 << 22,           // a model's forward pass, which its user can have compiled
  TRAIT_PLANS = 1 << 23,            // plans its work once for each shape
  TRAIT_COMPILED = 1 << 24,         // runs a function that a toolkit has compiled as a whole
  TRAIT_OWN_GRADIENT = 1 << 25,     // calls either half of a function that brings its own backward step
  TRAIT_COMMUNICATING = 1 << 26,    // exchanges data with other ranks through the host
  TRAIT_CONVERTS_LAYOUT = 1 << 27,  // its operator only copies into another layout
};

// Which of a kernel's pointers it writes.
typedef enum {
  CONVENTION_NONE,
  CONVENTION_OUTPUT_FIRST,  // in the array that is its third parameter
  CONVENTION_OUTPUT_LAST,
  CONVENTION_OPERANDS_AT_END,  // after arrays that may hold leftovers
  CONVENTION_REDUCTION,  // the same: input, output, and perhaps scratch and a counter that was just cleared
} Convention;

enum {
  KERNEL_LIBRARY = 1 << 0,        // is given the very part of a buffer that it works on
  KERNEL_LOOSE_STRUCTS = 1 << 1,  // fills large parameters only in part, and old pointers lie in the rest
  KERNEL_COLLECTIVE = 1 << 2,     // waits for other ranks
  KERNEL_CONVERTS_LAYOUT = 1 << 3,
  KERNEL_SLOW_LAYOUT = 1 << 4,    // has a faster twin for channels-last tensors
  KERNEL_PLAIN_FLOAT32 = 1 << 5,  // multiplies matrices without tensor cores
  KERNEL_ALIGNED_TO_1 = 1 << 6,   // multiplies 16-bit matrices whose rows are aligned to so few elements
  KERNEL_ALIGNED_TO_2 = 1 << 7,
  KERNEL_ALIGNED_TO_4 = 1 << 8,
};

// Patterns are the shell's, in which * also matches a slash. Every list ends with zeroes, and may be NULL.
typedef const char *const *Patterns;

typedef struct {
  const char *pattern;  // for a frame's function, or with a slash or < in it for its file
  unsigned traits;
} Sign;

typedef struct {
  const char *pattern;
  unsigned flags;  // KERNEL_*
  Convention convention;
} KernelSign;

// Where a name holds that of an operator: between `before`, which only in a range's may come after other
// text, and the first `after`.
typedef struct {
  enum { IN_FUNCTION, IN_KERNEL, IN_RANGE } where;
  const char *before, *after;
  const char *shown_after;  // what the operator's name is given in front
} OperatorSign;

typedef enum {
  FOR_LAUNCHES,      // of small kernels, where a CUDA graph can capture them
  FOR_ANY_LAUNCHES,  // the same, even where it cannot capture them as they are
  FOR_UNCAPTURABLE,  // the same, only where it cannot
  FOR_READBACKS,
  FOR_ITEM_LOOP,
  FOR_ACCUMULATION,  // an item loop that adds up gradients
  FOR_HOST_WORK,
  FOR_SLOW_LOADER,     // the thread waits for a loader's workers
  FOR_UNAIDED_LOADER,  // it does the loading itself
  FOR_PAGEABLE_UPLOAD,
  FOR_PLANS_BY_SHAPE,
} Situation;

// What a library's user can do about a fault inside it. The first in the table that matches a stack counts.
typedef struct {
  Situation situation;
  const char *pattern;  // as a Sign's
  const char *text;     // lines after the first are code
  unsigned reach;       // it helps only calls with one of these traits; 0 for all
} Remedy;

// Where a toolkit keeps what it has compiled, for later runs.
typedef struct {
  const char *folder_variable;
  const char *off_variable;     // turns it off
  const char *turn_on;          // what to do, for a cache that is off unless asked for
  const char *needed_variable;  // without which it keeps only a part
} CompileCache;

typedef struct {
  const char *name;
  Toolkit toolkit;
  unsigned traits;  // of all its frames
  // What makes a frame its own:
  Patterns packages;   // a path below site-packages
  Patterns files;      // any path
  Patterns binaries;   // a file's name
  Patterns scopes;     // a C++ name, for code that is compiled into the user's program
  Patterns exports;    // the same, but only where there is no source file
  const char *handle;  // what it calls the object through which it is used
  const Sign *signs;
  const KernelSign *kernels;  // the first that matches counts
  const Sign *kernel_speeds;  // KERNEL_* that say why one is slow. All that match count
  const OperatorSign *operators;
  const char *python_operators;  // its public Python functions are operators, shown after this
  Patterns overloads;            // the ends of an operator's name that only say which form it is
  const char *backward_mark;     // ends the name of an operator in that of its backward step
  Patterns layout_operators;     // that only copy into another layout
  Patterns collectives;          // what its kernels' names call them. The first that a name holds counts
  Patterns pairwise_kernels;     // in which only some of the ranks meet
  const char *nvtx_domain;       // of the ranges around its own insides
  const Remedy *remedies;
  CompileCache cache;
} Software;

extern const Software KNOWN_SOFTWARE[];  // ends with a NULL name

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

// Both are false for NULL text.
bool matches_pattern(const char *text, const char *pattern);
bool matches_any(const char *text, Patterns patterns);
