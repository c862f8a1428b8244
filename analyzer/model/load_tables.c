// The small tables: APIs, threads, devices, streams, launch shapes and graphs.
#include <string.h>

#include "analyzer/model/build.h"
#include "analyzer/util/hash.h"

enum { MAX_DEVICES = 64, MAX_APIS = UINT16_MAX };

uint32_t intern_thread(Model *model, int64_t id) {
  int64_t *index = map_slot(&model->thread_by_id, (uint64_t)id);
  if (!*index) {
    *index = (int64_t)model->threads.count;
    ARRAY_PUSH(model->threads, (Thread){.id = id, .name = format_text("%s", "")});
  }
  return (uint32_t)*index;
}

uint32_t intern_stream(Model *model, int64_t id) {
  if (!id) return 0;
  int64_t *index = map_slot(&model->stream_by_id, (uint64_t)id);
  if (!*index) {
    *index = (int64_t)model->streams.count;
    ARRAY_PUSH(model->streams, (Stream){.id = id});
  }
  return (uint32_t)*index;
}

static void take_api(void *context, Row row) {
  static const char *const KINDS[] = {
#define X(name, text) text,
      CALL_KINDS(X)
#undef X
  };
  Builder *builder = context;
  Model *model = builder->model;
  if (model->api_names.count >= MAX_APIS) return;
  *map_slot(&builder->api_by_id, (uint64_t)row_int(row, 0)) =
      (int64_t)model->api_names.count * KIND_COUNT + row_choice(row, 2, KINDS, KIND_COUNT, KIND_OTHER);
  ARRAY_PUSH(model->api_names, format_text("%s", row_text(row, 1)));
}

static void take_thread(void *context, Row row) {
  Model *model = ((Builder *)context)->model;
  uint32_t index = intern_thread(model, row_int(row, 0));
  Thread *thread = &model->threads.items[index];
  thread->tid = row_int(row, 1);
  free(thread->name);
  thread->name = format_text("%s", row_text(row, 2));
  thread->end = row_is_null(row, 3) ? 0 : model_time(model, row_int(row, 3));
}

static uint32_t intern_device(Builder *builder, int64_t ordinal) {
  Model *model = builder->model;
  const int64_t *known = map_find(&builder->device_by_ordinal, (uint64_t)ordinal);
  if (known) return (uint32_t)*known;
  if (model->devices.count == MAX_DEVICES) return 0;
  *map_slot(&builder->device_by_ordinal, (uint64_t)ordinal) = (int64_t)model->devices.count;
  ARRAY_PUSH(model->devices, (Device){.ordinal = ordinal, .name = format_text("%s", "")});
  return (uint32_t)model->devices.count - 1;
}

static void take_device(void *context, Row row) {
  Builder *builder = context;
  uint32_t index = intern_device(builder, row_int(row, 0));
  Device *device = &builder->model->devices.items[index];
  free(device->name);
  device->name = format_text("%s", row_text(row, 1));
  device->capability_major = row_id(row, 2);
  device->sm_count = row_id(row, 3);
  device->threads_per_sm = row_id(row, 4);
  device->blocks_per_sm = row_id(row, 5);
  device->registers_per_sm = row_id(row, 6);
  device->shared_bytes_per_sm = row_id(row, 7);
  device->capability_minor = row_id(row, 8);
  device->memory_bytes = model_duration(row_int(row, 9));
}

static void take_stream(void *context, Row row) {
  static const char *const KINDS[] = {"non-blocking", "blocking", "per-thread", "legacy"};
  Builder *builder = context;
  Model *model = builder->model;
  uint32_t index = intern_stream(model, row_int(row, 0));
  if (!index) return;
  int64_t *context_number = map_slot(&builder->context_by_id, (uint64_t)row_int(row, 1));
  if (!*context_number) *context_number = (int64_t)builder->context_by_id.count;
  Stream *stream = &model->streams.items[index];
  stream->context = (uint32_t)*context_number - 1;
  stream->device = intern_device(builder, row_int(row, 2));
  stream->kind = (uint8_t)row_choice(row, 3, KINDS, COUNT_OF(KINDS), STREAM_NON_BLOCKING);
}

static double fit(double blocks, int64_t available, double per_block) {
  if (available <= 0 || per_block <= 0) return blocks;
  double limit = (double)(int64_t)((double)available / (per_block < 1 ? 1 : per_block));
  return limit < blocks ? limit : blocks;
}

// The columns are blocks, threads in a block, registers of a thread, and shared bytes of a block. The
// devices of one process are taken to be alike.
static uint16_t device_share(const Model *model, Row row, int column) {
  const Device *device = &model->devices.items[0];
  double threads = sqlite3_value_double(row[column + 1]);
  double resident = fit((double)device->blocks_per_sm, device->threads_per_sm, threads);
  resident = fit(resident, device->registers_per_sm, threads * sqlite3_value_double(row[column + 2]));
  resident = fit(resident, device->shared_bytes_per_sm, sqlite3_value_double(row[column + 3]));
  double share = sqlite3_value_double(row[column]) / (resident * (double)device->sm_count);
  return share >= 0 && share < 1 ? (uint16_t)(share * WHOLE_DEVICE) : WHOLE_DEVICE;
}

static uint64_t large_parameters_in(const char *sizes) {
  enum { LARGE_BYTES = 128, MOST_PARAMETERS = 64 };
  uint64_t large = 0;
  for (unsigned parameter = 0; *sizes && parameter < MOST_PARAMETERS; parameter++) {
    char *end;
    if (strtol(sizes + 1, &end, 10) > LARGE_BYTES) large |= UINT64_C(1) << parameter;
    sizes = end;
  }
  return large;
}

static void take_function(void *context, Row row) {
  Builder *builder = context;
  Model *model = builder->model;
  const char *name = strings_add(&model->names, row_text(row, 1));
  int64_t *twin = map_slot(&builder->function_by_name, (uintptr_t)name);
  if (!*twin) *twin = row_id(row, 0);
  *map_slot(&model->function_by_id, row_id(row, 0)) = (int64_t)model->functions.count;
  ARRAY_PUSH(model->functions,
             (KernelFunction){
                 .name = name,
                 .mangled_name = row_is_null(row, 2) ? NULL : strings_add(&model->names, row_text(row, 2)),
                 .twin = (uint32_t)*twin,
                 .image = row_id(row, 3),
                 .large_parameters = large_parameters_in(row_text(row, 4)),
                 .lacks_parameters = row_is_null(row, 4),
                 .sign = kernel_sign(name)});
}

// The writer gives a shape a new row once it has forgotten it, as it often does under --keep. Rules tell
// shapes apart by their ids.
static void note_repeated_shape(Builder *builder, Row row) {
  static const int TELLING_COLUMNS[] = {1, 2, 3, 4, 6, 8, 9, 10};
  uint64_t hash = 0;
  for (size_t i = 0; i < COUNT_OF(TELLING_COLUMNS); i++)
    hash = hash_mix(hash, (uint64_t)row_int(row, TELLING_COLUMNS[i]));
  int64_t *first = map_slot(&builder->shape_by_contents, hash);
  if (*first)
    *map_slot(&builder->repeated_shapes, row_id(row, 0)) = *first;
  else
    *first = row_id(row, 0);
}

static void take_shape(void *context, Row row) {
  Model *model = ((Builder *)context)->model;
  note_repeated_shape(context, row);
  *map_slot(&model->shape_by_id, row_id(row, 0)) = (int64_t)model->shapes.count;
  ARRAY_PUSH(model->shapes,
             (Shape){.function = row_id(row, 1),
                     .grid = {row_id(row, 2), row_id(row, 3), row_id(row, 4)},
                     .waits_for_peer = model_function(model, row_id(row, 1))->sign.flags & KERNEL_COLLECTIVE,
                     .share = device_share(model, row, 5)});
}

static void take_graph(void *context, Row row) {
  Model *model = ((Builder *)context)->model;
  *map_slot(&model->graph_by_id, row_id(row, 0)) = (int64_t)model->graphs.count;
  ARRAY_PUSH(model->graphs,
             (GraphContents){.node_count = row_id(row, 1), .topology = (uint64_t)row_int(row, 2)});
}

static void take_graph_node(void *context, Row row) {
  Model *model = ((Builder *)context)->model;
  const int64_t *index = map_find(&model->graph_by_id, row_id(row, 0));
  if (!index) return;
  GraphContents *graph = &model->graphs.items[*index];
  const char *kind = row_text(row, 1);
  if (strcmp(kind, "event-record") == 0) ARRAY_PUSH(graph->recorded_events, row_id(row, 2));
  if (strcmp(kind, "event-wait") == 0) ARRAY_PUSH(graph->awaited_events, row_id(row, 2));
  if (strcmp(kind, "kernel") == 0) graph->share = (uint16_t)later(graph->share, device_share(model, row, 3));
}

static void take_gpu_source(void *context, Row row) {
  Model *model = ((Builder *)context)->model;
  if (strcmp(row_text(row, 1), "cupti") == 0)
    model->cupti_until = INT64_MAX;
  else
    model->cupti_until = earlier(model->cupti_until, row_int(row, 0));
}

void load_tables(Builder *builder) {
  Model *model = builder->model;
  visit_table(builder, "id, name, kind", "apis", take_api);
  visit_table(builder, "id, tid, name, end_ns", "threads", take_thread);
  visit_table(builder,
              "id, name, capability_major, sm_count, threads_per_sm, blocks_per_sm, registers_per_sm, "
              "shared_bytes_per_sm, capability_minor, memory_bytes",
              "devices", take_device);
  visit_table(builder, "id, context_id, device, kind", "streams", take_stream);
  if (!model->devices.count) intern_device(builder, 0);
  model->context_count = (uint32_t)later(1, (int64_t)builder->context_by_id.count);
  visit_table(builder, "id, name, mangled_name, module_id, parameter_sizes", "kernel_functions",
              take_function);
  visit_table(builder,
              "s.id, function_id, grid_x, grid_y, grid_z, 1.0 * grid_x * grid_y * grid_z, 1.0 * block_x * "
              "block_y * block_z, "
              "registers, shared_bytes + ifnull(static_shared_bytes, 0), block_x, block_y",
              "launch_shapes s LEFT JOIN kernel_functions f ON f.id = function_id", take_shape);
  visit_table(builder, "id, node_count, topology_hash", "graph_contents", take_graph);
  visit_table(builder, "contents_id, kind, object_id, blocks, block_threads, registers, static_shared_bytes",
              "graph_nodes LEFT JOIN kernel_functions f ON f.id = function_id", take_graph_node);
  visit_table(builder, "time_ns, source", "gpu_sources", take_gpu_source);
}
