#include "graph/weight_cache.h"

#include "core/memory.h"

#include <string.h>

om_status om_weights_acquire(om_weight_cache *cache, const void *key, size_t key_bytes,
                             size_t bytes, om_weights **weights, bool *fresh) {
    for (om_weights *entry = cache->first; entry; entry = entry->next) {
        if (entry->key_bytes == key_bytes && memcmp(entry->key, key, key_bytes) == 0) {
            entry->references++;
            *weights = entry;
            *fresh = false;
            return OM_OK;
        }
    }
    om_weights *entry = om_alloc(1, sizeof *entry + key_bytes);
    void *data = entry ? om_buffer_alloc(bytes) : NULL;
    if (!data) {
        om_free(entry);
        return OM_ERROR_MEMORY;
    }
    entry->data = data;
    entry->bytes = bytes;
    entry->references = 1;
    entry->cache = cache;
    entry->next = cache->first;
    entry->key_bytes = key_bytes;
    memcpy(entry->key, key, key_bytes);
    cache->first = entry;
    *weights = entry;
    *fresh = true;
    return OM_OK;
}

void om_weights_release(om_weights *weights) {
    if (!weights || --weights->references) {
        return;
    }
    om_weights **link = &weights->cache->first;
    while (*link != weights) {
        link = &(*link)->next;
    }
    *link = weights->next;
    om_buffer_free(weights->data, weights->bytes);
    om_free(weights);
}
