/* Packed weights, shared by all the plans that want them in the same form. */
#ifndef OM_GRAPH_WEIGHT_CACHE_H
#define OM_GRAPH_WEIGHT_CACHE_H

#include <ommat/status.h>

/* Zero is an empty cache. Its owner lets one thread at a time acquire and release. */
typedef struct om_weight_cache {
    struct om_weights *first;
} om_weight_cache;

typedef struct om_weights {
    void *data;
    size_t bytes;
    int references;
    om_weight_cache *cache;
    struct om_weights *next;
    size_t key_bytes;
    unsigned char key[];
} om_weights;

/* Finds the entry with this key, or makes one of this size and sets *fresh: the caller fills it. */
om_status om_weights_acquire(om_weight_cache *cache, const void *key, size_t key_bytes,
                             size_t bytes, om_weights **weights, bool *fresh);

/* An entry goes when its last user does. NULL is allowed. */
void om_weights_release(om_weights *weights);

#endif
