/* Cutting a convolution into tasks: a block of rows (pixels or tiles) by a block of strips. */
#ifndef OM_BACKENDS_CPU_BLOCKS_H
#define OM_BACKENDS_CPU_BLOCKS_H

#include <stdint.h>

typedef struct om_blocks {
    /* No block crosses from one run of rows to the next, and inside a run blocks start at multiples
     * of unit. */
    int64_t runs, run_rows, unit;
    int64_t strips, block_strips;

    /* Set by om_blocks_cut. */
    int64_t blocks_per_run, block_rows; /* The most rows in a block. */
    int64_t row_blocks, strip_blocks;
} om_blocks;

/* Aims at blocks of wanted_rows. To share the work evenly it makes blocks smaller, but not below
 * least_rows, where streaming the weights would dominate; from there on it narrows them. */
void om_blocks_cut(om_blocks *blocks, int64_t wanted_rows, int64_t least_rows, int threads);

typedef struct om_block {
    int64_t row_block, first_row, rows;
    int64_t first_strip, strips;
    int64_t next_strip; /* The first of the task after this one. */
} om_block;

/* Tasks of one row block are consecutive, so that a thread prepares its rows once. */
om_block om_block_of(const om_blocks *blocks, int64_t task);

/* Estimated cycles on the busiest thread, from those of preparing a block's rows and of a task. */
double om_blocks_cycles(const om_blocks *blocks, int64_t repeats, int threads, double per_row_block,
                        double per_task);

#endif
