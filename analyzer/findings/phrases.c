// Short names for places, streams and ops.

#include <string.h>

#include "analyzer/findings/rule.h"
#include "analyzer/model/rows.h"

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

// Keeps the identifier that precedes the parameters.
static void take_kernel_name(void *context, Row row) {
  Phrase *phrase = context;
  size_t length = 0;
  int depth = 0;
  for (const char *at = row_text(row, 0); *at; at++) {
    if (starts_with(at, "(anonymous namespace)"))
      at += strlen("(anonymous namespace)") - 1;
    else if (*at == '<' || *at == '>')
      depth += *at == '<' ? 1 : -1;
    else if (depth > 0)
      continue;
    else if (*at == '(')
      break;
    else if (*at == ' ' || *at == ':')
      length = 0;
    else if (length + 1 < sizeof phrase->text)
      phrase->text[length++] = *at;
  }
  if (length) phrase->text[length] = '\0';
}

Phrase work_text(const Model *model, uint32_t call) {
  Phrase phrase;
  snprintf(phrase.text, sizeof phrase.text, "%s", call_name(model, call));
  if (model->calls.items[call].kind != KIND_LAUNCH) return phrase;
  char *source = format_text("kernel_functions WHERE id = %u", call_shape(model, call)->function);
  rows_visit(trace_db(model->trace), "name", source, take_kernel_name, &phrase);
  free(source);
  return phrase;
}

Phrase op_text(const Model *model, uint32_t op) { return work_text(model, model->ops.items[op].call); }
