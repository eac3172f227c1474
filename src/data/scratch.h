/* What one thread needs to work on images: memory that it uses again, and the instruction set. */
#ifndef OM_DATA_SCRATCH_H
#define OM_DATA_SCRATCH_H

#include "core/isa.h"

typedef struct om_scratch {
    om_isa isa;
    uint8_t *block;
    size_t capacity;
    size_t wanted;                 /* Since the last reset, whether or not it fitted. */
    struct om_extra_block *extras; /* What did not fit. */
} om_scratch;

om_status om_scratch_open(om_scratch *scratch);
void om_scratch_close(om_scratch *scratch);

/* Memory with leftover contents, until the next reset. NULL, with a message, if there is none. */
void *om_scratch_take(om_scratch *scratch, size_t bytes);

/* Takes it all back, and makes room for as much next time. */
void om_scratch_reset(om_scratch *scratch);

#endif
