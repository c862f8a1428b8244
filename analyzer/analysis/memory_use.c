#include "analyzer/analysis/memory_use.h"

#include "analyzer/findings/places.h"
#include "analyzer/findings/state.h"
#include "analyzer/model/holdings.h"

enum { MOST_HOLDERS = 10 };

static json_t *peak_json(const Model *model, const Holdings *holdings, Peak peak) {
  Holders holders = holders_at(model, holdings, peak.device, 0, peak.call);
  json_t *list = json_array();
  for (size_t i = 0; i < holders.count && i < MOST_HOLDERS; i++) {
    const Holder *holder = &holders.items[i];
    json_array_append_new(
        list, json_pack("{s:o,s:I,s:I,s:b}", "location",
                        site_location(model->trace, model->calls.items[holder->call].blamed_stack), "bytes",
                        (json_int_t)holder->bytes, "blocks", (json_int_t)holder->blocks, "pool",
                        call_grows_pool(model, holder->call)));
  }
  free(holders.items);
  const Device *device = &model->devices.items[peak.device];
  return json_pack("{s:I,s:I,s:I,s:o,s:o}", "device", (json_int_t)device->ordinal, "device_bytes",
                   (json_int_t)device->memory_bytes, "peak_bytes", (json_int_t)peak.bytes, "peak_at_s",
                   moment_json(model, model->calls.items[peak.call].end), "holders", list);
}

void add_memory(json_t *report, const Model *model) {
  Holdings holdings = holdings_load(model);
  Peak peak = holdings_peak(model, &holdings);
  json_object_set_new(report, "memory", peak.call ? peak_json(model, &holdings, peak) : json_null());
  free(holdings.items);
}
