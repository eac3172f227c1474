#include "tasks/quantize/image_set.h"

#include "core/memory.h"
#include "core/random.h"

#include <string.h>

static uint64_t hash_of(const om_tensor *image) {
    int64_t count = om_shape_count(&image->shape);
    uint64_t hash = 0;
    for (int64_t i = 0; i < count; i++) {
        uint32_t bits = 0;
        memcpy(&bits, (const float *)image->data + i, sizeof bits);
        hash += om_random_bits(bits, (uint64_t)i);
    }
    return hash;
}

/* Of the first that is not below hash. */
static int64_t place_of(const om_image_set *set, uint64_t hash) {
    int64_t low = 0;
    for (int64_t high = set->count; low < high;) {
        int64_t middle = (low + high) / 2;
        if (set->hashes[middle] < hash) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

om_status om_image_set_add(om_image_set *set, const om_tensor *image) {
    uint64_t *hashes = om_with_room(set->hashes, set->count, sizeof *hashes);
    if (!hashes) {
        return OM_ERROR_MEMORY;
    }
    set->hashes = hashes;
    uint64_t hash = hash_of(image);
    int64_t place = place_of(set, hash);
    memmove(set->hashes + place + 1, set->hashes + place,
            (size_t)(set->count++ - place) * sizeof hash);
    set->hashes[place] = hash;
    return OM_OK;
}

bool om_image_set_has(const om_image_set *set, const om_tensor *image) {
    uint64_t hash = hash_of(image);
    int64_t place = place_of(set, hash);
    return place < set->count && set->hashes[place] == hash;
}

void om_image_set_free(om_image_set *set) {
    om_free(set->hashes);
    *set = (om_image_set){0};
}
