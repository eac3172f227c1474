/* Products that skip the zeros which a ReLU leaves. Neighbouring pixels have theirs at much the
 * same channels, so three rows of activations share one list of the steps at which any is not zero.
 *
 * The terms that remain are added in their order. So the sums are the plain product's, whatever the
 * other two rows hold, unless the other operand is not finite. */
#ifndef OM_BACKENDS_CPU_SKIPPING_KERNELS_H
#define OM_BACKENDS_CPU_SKIPPING_KERNELS_H

#include "backends/cpu/kernels.h"
#include "core/arithmetic.h"

/* The register tile. A call is at most so deep, to keep its weights or sums in the first cache. */
enum { OM_SKIPPING_ROWS = 3, OM_SKIPPING_VECTORS = 4, OM_SKIPPING_DEPTH = 128 };

/* Lists are padded to whole rounds. */
enum { OM_SKIPPING_ROUND = 4 };

/* The floats of each of the rows' lists, of their list of steps, and of the tiles' ends. */
static inline int64_t om_list_floats(int64_t rows) {
    int64_t most = om_ceil_div(rows, OM_SKIPPING_ROWS) * OM_SKIPPING_DEPTH + OM_LINE_FLOATS;
    return (most / OM_LINE_FLOATS | 1) * OM_LINE_FLOATS;
}

static inline int64_t om_skipping_scratch_floats(int64_t rows) {
    return (OM_SKIPPING_ROWS + 2) * om_list_floats(rows);
}

/* sums [depth, columns] = the transpose of a [rows, depth] * b [rows, columns]. The sums are in
 * strips of a tile's width. The list goes one step further for each of those. */
typedef struct om_skipping_outer {
    const float *const *a; /* A row may be NULL, for zeros. */
    const float *b;
    int64_t b_stride, rows, depth, columns;
    float *sums;
    int64_t sum_step;
    bool adds;    /* To what sums holds. */
    float *block; /* Room for a strip and one more row. */
    om_fetch_list *list;
} om_skipping_outer;

typedef struct om_skipping_kernels {
    /* As gemm, without running, scale or a_steps; partial has room for whole tiles. With notes, b
     * is as a crossed product has it. Does nothing, and returns false, if the first rows leave more
     * than this share of the steps. */
    bool (*gemm)(const om_gemm *args, float most_share, float *scratch);
    void (*outer_products)(const om_skipping_outer *args, float *scratch);
} om_skipping_kernels;

#endif
