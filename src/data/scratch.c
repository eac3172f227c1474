#include "data/scratch.h"

#include "core/arithmetic.h"
#include "core/memory.h"

/* One camera's photo among small ones should not cost each thread its size for ever.
 * AddressSanitizer guards only separate blocks. */
#ifdef OMMAT_SANITIZED
static const size_t most_kept = 0;
#else
static const size_t most_kept = 16 << 20;
#endif

enum { GROWTH = 256 << 10 };

typedef struct om_extra_block {
    struct om_extra_block *next;
    max_align_t memory[];
} om_extra_block;

om_status om_scratch_open(om_scratch *scratch) {
    *scratch = (om_scratch){0};
    return om_select_isa(&scratch->isa);
}

static void free_extras(om_scratch *scratch) {
    while (scratch->extras) {
        om_extra_block *extra = scratch->extras;
        scratch->extras = extra->next;
        om_free(extra);
    }
}

void om_scratch_close(om_scratch *scratch) {
    free_extras(scratch);
    om_buffer_free(scratch->block, scratch->capacity);
}

void *om_scratch_take(om_scratch *scratch, size_t bytes) {
    size_t offset = scratch->wanted;
    scratch->wanted += om_align(bytes, OM_CACHE_LINE);
    if (scratch->block && scratch->wanted <= scratch->capacity) {
        return scratch->block + offset;
    }
    om_extra_block *extra = om_resize(NULL, 1, sizeof *extra + bytes);
    if (!extra) {
        return NULL;
    }
    extra->next = scratch->extras;
    scratch->extras = extra;
    return extra->memory;
}

void om_scratch_reset(om_scratch *scratch) {
    free_extras(scratch);
    if (scratch->wanted > scratch->capacity && scratch->wanted <= most_kept) {
        om_buffer_free(scratch->block, scratch->capacity);
        size_t capacity = om_align(scratch->wanted, GROWTH);
        scratch->block = om_buffer_alloc(capacity);
        scratch->capacity = scratch->block ? capacity : 0;
    }
    scratch->wanted = 0;
}
