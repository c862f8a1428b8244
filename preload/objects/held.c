#include "preload/objects/held.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <time.h>

enum {
  BUCKET_BITS = 16,
  MAX_NEEDS = 4,
  FEW = 8,
  LOCK_PATIENCE_S = 2,
  CALL_BYTES = offsetof(CallRecord, arguments)
};

typedef struct Object Object;

// A call, or a row followed by its texts.
typedef struct Item {
  STAILQ_ENTRY(Item) link;
  Object *needs[MAX_NEEDS];
  Table table;
  uint32_t value_count;  // 0 for a call
  _Alignas(Value) unsigned char body[];
} Item;

struct Object {
  TAILQ_ENTRY(Object) by_age;
  LIST_ENTRY(Object) by_key;  // while it is alive; the newest first
  STAILQ_HEAD(, Item) items;
  Item *latest;
  uint32_t first_few;  // how many calls are held as such
  HeldKey key;
  int64_t began_ns;
  uint64_t bytes;
  uint32_t context_id;
  uint32_t references;  // one while it is alive, and one for each call that needs it
  bool is_new;          // began in this pause
  bool is_alive;
};

typedef TAILQ_HEAD(, Object) Objects;
typedef LIST_HEAD(, Object) Bucket;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool holding;
static Objects objects = TAILQ_HEAD_INITIALIZER(objects);
static Objects unused = TAILQ_HEAD_INITIALIZER(unused);  // freed before the lock is given up
static Bucket buckets[1 << BUCKET_BITS];

// A signal handler may have left the holder's call for good. The pause then writes all that is new.
static bool lock(void) {
  if (pthread_mutex_trylock(&mutex) == 0) return true;
  if (pthread_mutex_timedlock(&mutex, &(struct timespec){.tv_sec = time(NULL) + LOCK_PATIENCE_S}) == 0)
    return true;
  holding = false;
  return false;
}

static bool lock_in_pause(void) {
  if (!holding || !lock()) return false;
  if (holding) return true;
  pthread_mutex_unlock(&mutex);
  return false;
}

static void release(Object *object) {
  if (!object || --object->references) return;
  TAILQ_REMOVE(&objects, object, by_age);
  TAILQ_INSERT_TAIL(&unused, object, by_age);
}

static void release_needs(Item *item) {
  for (int i = 0; i < MAX_NEEDS; i++) release(item->needs[i]);
}

static void free_object(Object *object) {
  for (Item *item = STAILQ_FIRST(&object->items), *next; item; item = next) {
    next = STAILQ_NEXT(item, link);
    free(item);
  }
  free(object);
}

static void free_all(Objects *list) {
  for (Object *object = TAILQ_FIRST(list), *next; object; object = next) {
    next = TAILQ_NEXT(object, by_age);
    free_object(object);
  }
  TAILQ_INIT(list);
}

static void unlock(void) {
  Object *object;
  Item *item;
  // The list grows meanwhile, by what only these needed.
  TAILQ_FOREACH(object, &unused, by_age) STAILQ_FOREACH(item, &object->items, link) release_needs(item);
  free_all(&unused);
  pthread_mutex_unlock(&mutex);
}

static Bucket *bucket_of(HeldKey key) {
  return &buckets[key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BUCKET_BITS)];
}

static Object *find(HeldKey key) {
  Object *object = key ? LIST_FIRST(bucket_of(key)) : NULL;
  while (object && object->key != key) object = LIST_NEXT(object, by_key);
  return object;
}

static Object *add_object(Object fields) {
  Object *object = malloc(sizeof *object);
  if (!object) return NULL;
  *object = fields;
  object->references = 1;
  object->is_alive = true;
  STAILQ_INIT(&object->items);
  TAILQ_INSERT_TAIL(&objects, object, by_age);
  LIST_INSERT_HEAD(bucket_of(object->key), object, by_key);
  return object;
}

static void end_object(Object *object) {
  LIST_REMOVE(object, by_key);
  object->is_alive = false;
  release(object);
}

static Item *add_item(Object *object, size_t body_bytes) {
  Item *item = object ? malloc(sizeof *item + body_bytes) : NULL;
  if (!item) return NULL;
  *item = (Item){0};
  STAILQ_INSERT_TAIL(&object->items, item, link);
  return item;
}

void held_start(void) { holding = true; }

static void write_item(Ring *ring, const Item *item) {
  if (item->value_count) {
    ring_put_row(ring, item->table, (const Value *)item->body, item->value_count);
    return;
  }
  CallRecord call;
  memcpy(&call, item->body, CALL_BYTES);
  call.argument_count = 0;
  ring_put_call(ring, &call);
}

void held_write(Ring *ring, bool goes_on) {
  if (!lock()) return;
  Object *object;
  Item *item;
  TAILQ_FOREACH(object, &objects, by_age) {
    STAILQ_FOREACH(item, &object->items, link) write_item(ring, item);
    if (object->is_alive) LIST_REMOVE(object, by_key);
  }
  free_all(&objects);
  if (!goes_on) holding = false;
  unlock();
}

// Another thread may have been changing the lists, so they are left as they are.
void held_after_fork_in_child(void) {
  pthread_mutex_init(&mutex, NULL);
  if (holding || !TAILQ_EMPTY(&objects)) memset(buckets, 0, sizeof buckets);
  holding = false;
  TAILQ_INIT(&objects);
  TAILQ_INIT(&unused);
}

bool held_begin(HeldKey key, uint32_t context_id) {
  if (!lock_in_pause()) return false;
  bool began = add_object((Object){.key = key, .context_id = context_id, .is_new = true});
  unlock();
  return began;
}

static size_t text_bytes(const Value *value) { return value->type >= VALUE_TEXT ? (size_t)value->number : 0; }

static bool add_row(Object *object, Table table, const Value *values, size_t count) {
  size_t bytes = count * sizeof *values;
  for (size_t i = 0; i < count; i++) bytes += text_bytes(&values[i]);
  Item *item = add_item(object, bytes);
  if (!item) return false;
  item->table = table;
  item->value_count = (uint32_t)count;
  Value *copies = memcpy(item->body, values, count * sizeof *values);
  unsigned char *text = (unsigned char *)(copies + count);
  for (Value *copy = copies; copy < copies + count; text += text_bytes(copy++))
    if (copy->type >= VALUE_TEXT) copy->bytes = memcpy(text, copy->bytes, text_bytes(copy));
  return true;
}

void held_row(Ring *ring, HeldKey key, Table table, const Value *values, size_t count) {
  bool is_held = false;
  if (lock_in_pause()) {
    Object *object = find(key);
    is_held = object && object->is_new && add_row(object, table, values, count);
    unlock();
  }
  if (!is_held) ring_put_row(ring, table, values, count);
}

static Object *object_for(const CallRecord *call, const Hold *hold) {
  if (hold->how == HOLD_AS_BEGINNING)
    return add_object((Object){.key = hold->key,
                               .began_ns = call->end_ns,
                               .bytes = call->memory.bytes,
                               .context_id = hold->context_id,
                               .is_new = true});
  Object *object = find(hold->key);
  return object ? object : add_object((Object){.key = hold->key});
}

static bool add_call(const CallRecord *call, const Hold *hold) {
  Object *object = object_for(call, hold);
  if (!object) return false;
  if (hold->how == HOLD_FIRST_FEW && object->first_few == FEW) return true;
  object->first_few += hold->how == HOLD_FIRST_FEW;
  Item *item = hold->how == HOLD_LATEST ? object->latest : NULL;
  if (item) release_needs(item);
  if (!item && !(item = add_item(object, CALL_BYTES))) return false;
  if (hold->how == HOLD_LATEST) object->latest = item;
  memcpy(item->body, call, CALL_BYTES);
  HeldKey needs[MAX_NEEDS] = {held_key(HELD_THREAD, call->thread_id), held_key(HELD_STREAM, call->stream_id),
                              hold->needs[0], hold->needs[1]};
  for (int i = 0; i < MAX_NEEDS; i++) {
    item->needs[i] = needs[i] == hold->key ? NULL : find(needs[i]);
    if (item->needs[i]) item->needs[i]->references++;
  }
  return true;
}

void held_call(Ring *ring, const CallRecord *call, Hold hold) {
  bool is_held = false;
  if (lock_in_pause()) {
    is_held = add_call(call, &hold);
    unlock();
  }
  if (!is_held) ring_put_call(ring, call);
}

bool held_end(HeldKey key, int64_t time_ns, uint64_t *bytes) {
  if (!lock_in_pause()) return false;
  Object *object = LIST_FIRST(bucket_of(key));
  while (object && (object->key != key || !object->is_new || object->began_ns > time_ns))
    object = LIST_NEXT(object, by_key);
  bool is_found = object;
  if (object && bytes) *bytes = object->bytes;
  if (object) end_object(object);
  unlock();
  return is_found;
}

void held_end_context(uint32_t context_id) {
  if (!lock_in_pause()) return;
  for (Object *object = TAILQ_FIRST(&objects), *next; object; object = next) {
    next = TAILQ_NEXT(object, by_age);
    if (object->is_alive && object->context_id == context_id) end_object(object);
  }
  unlock();
}
