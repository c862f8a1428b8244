#include "analyzer/profile/flame.h"

#include "analyzer/profile/weights.h"
#include "analyzer/util/fields.h"
#include "analyzer/util/words.h"

// A graph keeps its widest bars. Labels past the limit share one.
enum { MOST_BARS = 4000, MOST_LABELS = 5000 };

typedef struct {
  uint32_t parent, label;
  int64_t ns[PARTS];
} Node;

// Node 0 is the root, and each node comes after its parent.
typedef struct {
  ARRAY(Node) nodes;
  Map children;  // by parent and label
} Tree;

typedef struct {
  Labels labels;
  json_t *listed, *graphs;
  Map positions;  // in `listed`, by label
} Flames;

static void end_at_shared_frames(Labels *labels, const Place *place, bool all_frames, Indexes *path) {
  Indexes before = {0};
  labels_of_stack(labels, place->since, all_frames, &before);
  size_t shared = 0;
  while (shared < before.count && shared < path->count && before.items[shared] == path->items[shared])
    shared++;
  const char *next = shared < path->count ? label_at(labels, path->items[shared])->text : "the next call";
  path->count = shared;
  ARRAY_PUSH(*path, label_of(labels, LABEL_HOST_WORK, words("host work before %s", next).text, NULL));
  free(before.items);
}

static Indexes path_of(Labels *labels, const Place *place, bool all_frames) {
  Indexes path = {0};
  if (place->root) ARRAY_PUSH(path, place->root);
  size_t above = path.count;
  labels_of_stack(labels, place->stacks, all_frames, &path);
  if (path.count == above) ARRAY_PUSH(path, label_of(labels, LABEL_FRAMEWORK, "no stack", NULL));
  if (place->is_between) end_at_shared_frames(labels, place, all_frames, &path);
  if (place->operator_label) ARRAY_PUSH(path, place->operator_label);
  if (place->backward_label) ARRAY_PUSH(path, place->backward_label);
  if (place->leaf) ARRAY_PUSH(path, place->leaf);
  return path;
}

static uint32_t child_of(Tree *tree, uint32_t parent, uint32_t label) {
  int64_t *child = map_slot(&tree->children, (uint64_t)parent << 32 | label);
  if (!*child) {
    *child = (int64_t)tree->nodes.count;
    ARRAY_PUSH(tree->nodes, (Node){parent, label, {0}});
  }
  return (uint32_t)*child;
}

static Tree grow_tree(const Weights *weights, bool all_frames) {
  Tree tree = {0};
  ARRAY_PUSH(tree.nodes, (Node){0});
  for (size_t i = 0; i < weights->all.count; i++) {
    const Weight *weight = &weights->all.items[i];
    Indexes path = path_of(weights->labels, &weight->place, all_frames);
    for (uint32_t at = 0, node = 0; at <= path.count; at++) {
      if (at) node = child_of(&tree, node, path.items[at - 1]);
      int64_t *ns = tree.nodes.items[node].ns;
      for (Part part = 0; part < PARTS; part++) ns[part] = capped_sum(ns[part], weight->ns[part]);
    }
    free(path.items);
  }
  return tree;
}

static json_int_t position_of(Flames *flames, uint32_t number) {
  int64_t *position = map_slot(&flames->positions, number);
  if (!*position && json_array_size(flames->listed) < MOST_LABELS) {
    const Label *label = label_at(&flames->labels, number);
    *position = (int64_t)json_array_size(flames->listed);
    json_array_append_new(flames->listed,
                          json_pack("[s,s,s]", label->text, label_kind_name(label->kind), label->detail));
  }
  return *position;
}

typedef struct {
  uint32_t node;
  int64_t ns;
} Width;

// A parent is at least as wide as its child, and so sorts before it.
static int widest_first(const void *a, const void *b) {
  const Width *left = a, *right = b;
  return left->ns != right->ns ? COMPARE(right->ns, left->ns) : COMPARE(left->node, right->node);
}

static json_t *widest_bars(Flames *flames, const Tree *tree, Part part) {
  ARRAY(Width) widths = {0};
  for (uint32_t node = 1; node < tree->nodes.count; node++)
    if (tree->nodes.items[node].ns[part]) ARRAY_PUSH(widths, (Width){node, tree->nodes.items[node].ns[part]});
  ARRAY_SORT(widths, widest_first);
  json_t *bars = json_array();
  Map numbers = {0};
  for (size_t i = 0; i < widths.count && i < MOST_BARS; i++) {
    const Node *node = &tree->nodes.items[widths.items[i].node];
    *map_slot(&numbers, widths.items[i].node) = (int64_t)i + 1;
    json_array_append_new(bars, json_pack("[I,I,I]", (json_int_t)*map_slot(&numbers, node->parent),
                                          position_of(flames, node->label), (json_int_t)node->ns[part]));
  }
  map_free(&numbers);
  free(widths.items);
  return bars;
}

// What is spread over many stacks may be too thin for any bar, and still be much in all.
static json_t *stall_seconds(const Weights *weights, Part part) {
  json_t *sums = json_object();
  for (size_t i = 0; i < weights->all.count; i++) {
    const Weight *weight = &weights->all.items[i];
    LabelKind kind = weight->place.leaf ? label_at(weights->labels, weight->place.leaf)->kind : LABEL_OWN;
    if (kind >= LABEL_BLOCKED) field_add_number(sums, label_kind_name(kind), to_seconds(weight->ns[part]));
  }
  return sums;
}

static void add_graphs(Flames *flames, const char *of, const Weights *weights, bool all_frames) {
  static const char *const PART_NAMES[PARTS] = {[IN_LOOP] = "loop", [IN_RUN] = "run"};
  Tree tree = grow_tree(weights, all_frames);
  for (Part part = 0; part < PARTS; part++) {
    if (!tree.nodes.items[0].ns[part]) continue;
    json_array_append_new(
        flames->graphs,
        json_pack("{s:s,s:s,s:b,s:f,s:o,s:o}", "of", of, "part", PART_NAMES[part], "all_frames", all_frames,
                  "seconds", to_seconds(tree.nodes.items[0].ns[part]), "stalls", stall_seconds(weights, part),
                  "bars", widest_bars(flames, &tree, part)));
  }
  free(tree.nodes.items);
  map_free(&tree.children);
}

json_t *flame_graphs(const Model *model) {
  static const struct {
    const char *name;
    void (*weigh)(Weights *);
  } KINDS[] = {{"gpu", weigh_gpu_work}, {"idle", weigh_idle_time}, {"host", weigh_samples}};
  Flames flames = {.labels.model = model,
                   .listed = json_pack("[[s,s,s]]", "other", "framework", ""),
                   .graphs = json_array()};
  Weights weights[COUNT_OF(KINDS)];
  // The graphs that are shown first get their labels first.
  for (size_t i = 0; i < COUNT_OF(KINDS); i++) {
    weights[i] = weights_start(&flames.labels);
    KINDS[i].weigh(&weights[i]);
    add_graphs(&flames, KINDS[i].name, &weights[i], false);
  }
  for (size_t i = 0; i < COUNT_OF(KINDS); i++) {
    add_graphs(&flames, KINDS[i].name, &weights[i], true);
    weights_free(&weights[i]);
  }
  labels_free(&flames.labels);
  map_free(&flames.positions);
  return json_pack("{s:o,s:I,s:o}", "labels", flames.listed, "steps",
                   (json_int_t)model->loops.items[longest_loop(model)].count, "graphs", flames.graphs);
}
