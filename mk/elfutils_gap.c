// The static archives of elfutils 0.192 (Debian 13, Ubuntu 25.04) call these wrappers of <search.h> and
// leave them out. They are linked only where that is so. No libdw handle is shared between threads, so
// they take no lock.
#include <search.h>
#include <stddef.h>

typedef int (*Compare)(const void *, const void *);

// elfutils' tree begins with its root.
void eu_search_tree_init(void **root) { *root = NULL; }

void eu_search_tree_fini(void **root, void (*free_node)(void *)) {
  tdestroy(*root, free_node);
  *root = NULL;
}

void *eu_tsearch(const void *key, void **root, Compare compare) { return tsearch(key, root, compare); }
void *eu_tfind(const void *key, void **root, Compare compare) { return tfind(key, root, compare); }
void *eu_tdelete(const void *key, void **root, Compare compare) { return tdelete(key, root, compare); }
