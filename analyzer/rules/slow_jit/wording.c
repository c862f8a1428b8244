#include "analyzer/rules/slow_jit/wording.h"

#include <stdio.h>
#include <string.h>

#include "analyzer/findings/advice.h"
#include "analyzer/model/caches.h"
#include "analyzer/model/compiles.h"
#include "analyzer/model/images.h"
#include "analyzer/software/platform.h"
#include "analyzer/util/text.h"

static Advice COMPILE_ONCE = {
    [TOOLKIT_CUDA] = "Build and load it once, and keep the module.",
    [TOOLKIT_CUPY] =
        "Create the RawKernel, RawModule or ElementwiseKernel once, outside the loop, and leave "
        "CuPy's kernel cache on.",
    [TOOLKIT_PYTORCH] = "Create the kernel once, outside the loop.",
    [TOOLKIT_JAX] =
        "Call jax.jit once, outside the loop: a new lambda or closure is compiled anew. So is each new "
        "shape, even if its code comes out the same: pad to a few sizes.",
    [TOOLKIT_WARP] = "Define the kernel once, outside the loop, and leave Warp's kernel cache on.",
    [TOOLKIT_NUMBA] = "Define the @cuda.jit function once, outside the loop.",
    [TOOLKIT_TRITON] = "Define the @triton.jit function once, outside the loop.",
    [TOOLKIT_INDUCTOR] = "Call torch.compile once, outside the loop, and do not reset it.",
};

static Advice PASS_THE_VALUE = {
    [TOOLKIT_CUDA] =
        "Pass the value as a kernel argument instead of writing it into the source or a -D option.",
    [TOOLKIT_CUPY] = "Pass the value as a kernel argument instead of formatting it into the source.",
    [TOOLKIT_JAX] =
        "Keep shapes fixed by padding to a few sizes, and do not make a changing value static or "
        "capture it in a closure.",
    [TOOLKIT_WARP] = "Pass the value as a kernel argument instead of a wp.constant or a captured variable.",
    [TOOLKIT_NUMBA] =
        "Define the @cuda.jit function once, and pass the value as an argument instead of "
        "capturing it.",
    [TOOLKIT_TRITON] = "Pass the value that changes as a plain argument, not as tl.constexpr.",
    [TOOLKIT_INDUCTOR] =
        "Use torch.compile(dynamic=True), or pad to a few shapes; TORCH_LOGS=recompiles says "
        "what changed.",
};

static Advice HOST_COMPILERS = {
    [TOOLKIT_CUDA] = "a compiler inside the program",
    [TOOLKIT_JAX] = "XLA",
    [TOOLKIT_WARP] = "Warp",
    [TOOLKIT_NUMBA] = "Numba",
    [TOOLKIT_TRITON] = "Triton",
    [TOOLKIT_INDUCTOR] = "torch.compile",
};

const char *jit_cause_name(JitCause cause) {
  static const char *const NAMES[JIT_CAUSES] = {"header-probing", "same-source", "constant-differs",
                                                "replanning",     "cache-off",   "no-binary",
                                                "cold-start"};
  return NAMES[cause];
}

static Phrase compiler_text(const Model *model, const Build *build) {
  Compile compile = call_compile(model, build->compile);
  Phrase name;
  const char *compiler = "the driver", *version = "";
  if (build->compiler == COMPILER_HOST) {
    compiler = advice_for(HOST_COMPILERS, build->traits.toolkit);
  } else if (compile.is_known && !compile.is_driver) {
    compiler = build->compiler == COMPILER_NVRTC ? "NVRTC" : "nvJitLink";
    version = compile.version;
  }
  snprintf(name.text, sizeof name.text, "%s%s%.20s", compiler, *version ? " " : "", version);
  return name;
}

// The part of `text` around the first place at which it differs from `other`; empty where they are equal.
static Phrase first_difference(const char *text, const char *other) {
  enum { CONTEXT = 30 };
  Phrase excerpt = {""};
  size_t at = 0;
  while (text[at] && text[at] == other[at]) at++;
  if (text[at] == other[at]) return excerpt;
  size_t from = at;
  while (from && at - from < CONTEXT && text[from - 1] != '\n') from--;
  from += strspn(text + from, " \t");
  int length = (int)earlier((int64_t)strcspn(text + from, "\n"), 2 * CONTEXT);
  snprintf(excerpt.text, sizeof excerpt.text, "%.*s", length, text + from);
  return excerpt;
}

static Phrase difference_between(const Model *model, uint32_t compile, uint32_t other) {
  char *texts[] = {compile_source(model, compile), compile_source(model, other),
                   format_text("%s", call_compile(model, other).options)};
  Phrase difference = first_difference(texts[0], texts[1]);
  if (!*difference.text) difference = first_difference(call_compile(model, compile).options, texts[2]);
  for (size_t i = 0; i < COUNT_OF(texts); i++) free(texts[i]);
  return difference;
}

// These compile for the shapes that their caller gives, whoever wrote the function.
static bool is_framework_compiler(const Build *build) {
  return build->traits.toolkit == TOOLKIT_JAX || build->traits.toolkit == TOOLKIT_INDUCTOR;
}

static void describe_variants(Finding *finding, const Model *model, const Build *build, const char *opening) {
  Phrase difference = build->compile && build->earlier
                          ? difference_between(model, build->compile, build->earlier)
                          : (Phrase){""};
  if (*difference.text) {
    finding_summary(finding, "%s of sources that differ only in a number, as in `%s`.", opening,
                    difference.text);
    evidence_text(finding, "differs_at", difference.text);
  } else {
    finding_summary(finding, "%s of one kernel, for one value or shape after another.", opening);
  }
  finding_fix(finding, "%s", advice_for(PASS_THE_VALUE, build->traits.toolkit));
  if (!is_framework_compiler(build)) finding_fix_in_package(finding);
}

static void describe_first_compiles(Finding *finding, const Model *model, const Build *build,
                                    const char *opening) {
  const Software *toolkit = toolkit_software(build->traits.toolkit);
  CacheState state = cache_state(model, toolkit);
  finding_summary(finding, "%s of code that is built once in each run.", opening);
  if (build->compiler == COMPILER_DRIVER && driver_cache_is_off(model)) {
    finding_summary(finding, "%s CUDA_CACHE_DISABLE is set, so every run pays again.", finding->summary);
    finding_fix(finding, "Unset CUDA_CACHE_DISABLE.");
  } else if (build->traits.library) {
    finding->fix_in = FIX_NOWHERE;
    finding_fix(finding, "None from outside: %s compiles this for itself.", build->traits.library->name);
  } else if (state == CACHE_NONE) {
    finding_fix(finding,
                "Save the compiled code to disk and load that in later runs, or compile ahead of time.");
  } else if (state == CACHE_UNSET) {
    finding_fix(finding, "%s", toolkit->cache.turn_on);
  } else if (state == CACHE_DISABLED) {
    finding_fix(finding, "Unset %s, which turns %s's cache off.", toolkit->cache.off_variable, toolkit->name);
  } else if (state == CACHE_TEMPORARY) {
    finding_fix(finding,
                "%s's cache is in a temporary folder, %s. Give it one that outlives the run, and later runs "
                "are spared most of this.\nexport %s=$HOME/.cache/compiled",
                toolkit->name, model_variable(model, toolkit->cache.folder_variable),
                toolkit->cache.folder_variable);
  } else if (state == CACHE_UNKNOWN) {
    finding_fix(finding,
                "%s's cache is on by default. If the next run compiles again, keep %s on a disk that "
                "outlives the run.",
                toolkit->name, toolkit->cache.folder_variable);
  } else {
    finding_summary(finding, "%s of code that is built for the first time, and cached for the next run.",
                    opening);
    finding_fix(finding, "None is needed. In a container, keep %s on a disk that outlives the run.",
                toolkit->cache.folder_variable);
  }
}

static void describe_recompiles(Finding *finding, const Build *build, const JitTotals *totals) {
  static Advice ADVICE = {
      [TOOLKIT_JAX] =
          "Pad the inputs to one shape, or a few: a smaller last batch too. JAX_EXPLAIN_CACHE_MISSES=1 says "
          "what changed.",
      [TOOLKIT_INDUCTOR] =
          "Compile once for all sizes. If it still recompiles, TORCH_LOGS=recompiles says what changed.\n"
          "torch.compile(model, dynamic=True)"};
  const char *compiler = advice_for(HOST_COMPILERS, build->traits.toolkit);
  if (totals->turns == 1)
    finding_summary(finding, "%s compiled this line again in step %u, for a new shape or value.", compiler,
                    totals->first_turn);
  else
    finding_summary(
        finding,
        "%s compiled this line again in %u steps, from step %u to step %u, for new shapes or values.",
        compiler, totals->turns, totals->first_turn, totals->last_turn);
  finding_summary(finding, "%s That took %s, apart from the first compile.", finding->summary,
                  human_duration(totals->ns).text);
  finding_fix(finding, "%s", advice_for(ADVICE, build->traits.toolkit));
  evidence_count(finding, "recompiles", totals->turns);
}

static void describe_cause(Finding *finding, const Model *model, const Build *build, const char *opening) {
  bool cache_off = build->compiler == COMPILER_DRIVER && driver_cache_is_off(model);
  const char *cache_remark = cache_off ? " CUDA_CACHE_DISABLE is set, so every run pays again." : "";
  const char *forced_by = driver_jit_forced_by(model);
  switch (build->cause) {
    case JIT_HEADER_PROBING:
      finding_summary(finding,
                      "%s that fail on a missing header: the program finds its headers one by one, by "
                      "compiling until it works.",
                      opening);
      finding_fix(finding,
                  "Give NVRTC all the headers in the first compile, or their folders with -I, and keep "
                  "that list between runs.");
      evidence_text(finding, "log", call_compile(model, build->compile).log);
      break;
    case JIT_SAME_SOURCE:
      // Of a compiler inside the program, the trace shows the output only.
      finding_summary(finding, "%s %s.", opening,
                      build->compiler == COMPILER_HOST ? "that gave the same GPU code as an earlier one"
                                                       : "of code that this process had built before");
      finding_fix(finding, "%s", advice_for(COMPILE_ONCE, build->traits.toolkit));
      if (!is_framework_compiler(build)) finding_fix_in_package(finding);
      break;
    case JIT_CONSTANT_DIFFERS:
      describe_variants(finding, model, build, opening);
      break;
    case JIT_CACHE_OFF:
      finding_summary(finding, "%s of the same PTX, because CUDA_CACHE_DISABLE turns its cache off.",
                      opening);
      finding_fix(finding, "Load the module once and keep it, and unset CUDA_CACHE_DISABLE.");
      break;
    case JIT_NO_BINARY:
      if (forced_by) {
        finding_summary(finding, "%s of PTX, because %s makes the driver pass over machine code.%s", opening,
                        forced_by, cache_remark);
        finding_fix(finding, "Unset %s, and ship machine code for this GPU.", forced_by);
        break;
      }
      finding_summary(finding, "%s of PTX that came with no machine code for this GPU.%s", opening,
                      cache_remark);
      finding_fix(finding,
                  "Ship machine code for this GPU: a cubin, or a fatbin built with nvcc -arch=native or "
                  "with this GPU among its -gencode targets.");
      break;
    default:
      describe_first_compiles(finding, model, build, opening);
  }
}

static void describe_compiler(Finding *finding, const Build *build, Compile compile) {
  evidence_text(finding, "program", compile.name);
  evidence_text(finding, "options", compile.options);
  evidence_text(finding, "version", compile.version);
  evidence_text(finding, "path", compile.path);
  if (build->compiler != COMPILER_NVRTC || !matches_any(compile.version, PLATFORM.slow_nvrtc_versions))
    return;
  finding_fix(finding,
              "%s Users have reported a regression that makes NVRTC 12.2 and 12.3 several times slower "
              "than 12.1 on some sources: try another version than %s.",
              finding->fix, compile.path);
}

// One compile by XLA is a whole jitted function: many kernels, and the candidates that it times for them.
static void describe_modules(Finding *finding, const JitTotals *totals) {
  if (totals->modules <= totals->builds) return;
  evidence_count(finding, "modules", totals->modules);
  finding_summary(finding, "%s In all, %s modules of GPU code are built%s.", finding->summary,
                  human_count(totals->modules).text,
                  2 * totals->trial_modules > totals->modules
                      ? ", most of them candidates that the compiler times to pick the fastest"
                      : "");
}

void jit_describe(Finding *finding, const Model *model, const Build *example, const JitTotals *totals) {
  size_t count = totals->builds;
  Phrase compiler = compiler_text(model, example);
  char *opening =
      format_text("%s %s%s by %s (%s%s)", human_count(count).text,
                  example->compiler == COMPILER_NONE ? "load" : "compile", count == 1 ? "" : "s",
                  compiler.text, human_duration(totals->ns / (int64_t)count).text, count == 1 ? "" : " each");
  if (example->cause == JIT_RECOMPILE)
    describe_recompiles(finding, example, totals);
  else
    describe_cause(finding, model, example, opening);
  if (example->compiler == COMPILER_HOST && example->cause != JIT_RECOMPILE)
    describe_modules(finding, totals);
  evidence_text(finding, "compiler", compiler.text);
  evidence_seconds(finding, "compiling_s", totals->ns);
  Compile compile = call_compile(model, example->compile);
  if (compile.is_known) describe_compiler(finding, example, compile);
  free(opening);
}

void plans_describe(Finding *finding, const PlanTotals *totals) {
  int64_t count = (int64_t)finding->count;
  finding_summary(finding, "%s %s for each new %s: %s time%s, for %s each.",
                  totals->library ? totals->library->name : "A library",
                  totals->tunes      ? "times all its algorithms"
                  : totals->compiles ? "plans and compiles its kernels"
                                     : "plans its work again",
                  totals->for_threads ? "thread" : "shape", human_count(count).text, count == 1 ? "" : "s",
                  human_duration(totals->ns / count).text);
  if (totals->for_threads) {
    finding_summary(finding, "%s Threads that run side by side each pay that.", finding->summary);
    finding_fix(finding,
                "Plans are kept for each thread, and every step runs on a new one. Run the model on one "
                "thread that lasts, and hand it the work.\n"
                "worker = concurrent.futures.ThreadPoolExecutor(1)  # once\n"
                "result = worker.submit(run_model, inputs).result()");
  } else if (totals->remedy && !(totals->is_start_up && totals->tunes)) {
    finding_fix(finding, "%s", totals->remedy->text);
  } else if (totals->is_start_up) {
    finding->fix_in = FIX_NOWHERE;
    finding_fix(finding, "None is needed: each layer has its plan after the first steps.");
  } else if (totals->inputs_change) {
    finding_fix(finding, "Pad or resize the inputs to one size, or a few.");
  } else {
    finding->fix_in = FIX_NOWHERE;
    finding_fix(
        finding,
        "None from outside the model: its inputs keep their size, and it makes the new shapes itself. Inside "
        "it, pad this operator's input to a few sizes. The cost falls as shapes come again.");
  }
  evidence_text(finding, "new_for_each", totals->for_threads ? "thread" : "shape");
  evidence_seconds(finding, "compiling_s", totals->ns);
  finding_relate_other_sites(finding, "also plans");
  picture_timeline(finding, "The GPU waits for each plan");
}
