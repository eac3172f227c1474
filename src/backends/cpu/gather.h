/* Copying the pixels under each window into a row of their own. */
#ifndef OM_BACKENDS_CPU_GATHER_H
#define OM_BACKENDS_CPU_GATHER_H

#include "backends/cpu/conv_plan.h"

typedef struct om_gather {
    const om_conv_plan *plan;
    const om_conv_source *source;
    const float *data;           /* At the first channel to copy. */
    int64_t channels;            /* To copy from each pixel. */
    int64_t stride;              /* Between rows, in their numbers. */
    const om_bf16_kernels *bf16; /* To round them with, or NULL for rows of floats. */
} om_gather;

/* Fills one row, in the order [y tap, x tap, channel], for each of count output pixels. They are
 * numbered through the whole batch. Padding becomes zeros. */
void om_gather_rows(const om_gather *gather, int64_t first_pixel, int64_t count, void *rows);

#endif
