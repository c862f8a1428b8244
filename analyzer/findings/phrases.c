// Short names for places, streams and ops.

#include <string.h>

#include "analyzer/findings/rule.h"

Phrase place_text(const Model *model, uint32_t stack) {
  const Frame *frame = stack ? trace_site_frame(model->trace, trace_site(model->trace, stack)) : NULL;
  Phrase phrase = {"an unknown place"};
  if (!frame) return phrase;
  if (frame->file)
    snprintf(phrase.text, sizeof phrase.text, "%s:%u", path_name(frame->file), frame->line);
  else if (frame->function)
    snprintf(phrase.text, sizeof phrase.text, "%s", frame->function);
  else if (frame->binary)
    snprintf(phrase.text, sizeof phrase.text, "%s+0x%llx", path_name(frame->binary),
             (unsigned long long)frame->address);
  return phrase;
}

Phrase stream_text(const Model *model, uint32_t index) {
  const Stream *stream = &model->streams.items[index];
  Phrase phrase = {"the default stream"};
  if (stream->kind != STREAM_LEGACY)
    snprintf(phrase.text, sizeof phrase.text, "stream %lld", (long long)stream->id);
  else if (stream->device)
    snprintf(phrase.text, sizeof phrase.text, "the default stream of GPU %lld",
             (long long)model->devices.items[stream->device].ordinal);
  return phrase;
}

Phrase work_text(const Model *model, uint32_t call) {
  bool is_kernel = model->calls.items[call].kind == KIND_LAUNCH;
  CxxName kernel =
      cxx_name(is_kernel ? model_function(model, call_shape(model, call)->function)->name : NULL);
  Phrase phrase;
  snprintf(phrase.text, sizeof phrase.text, "%.*s", (int)sizeof phrase.text - 1,
           *kernel.scoped ? cxx_unscoped(&kernel) : call_name(model, call));
  return phrase;
}

Phrase op_text(const Model *model, uint32_t op) { return work_text(model, model->ops.items[op].call); }
