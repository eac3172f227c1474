/* Crossed products: Winograd's inner-product identity of 1968,
 *
 *   a0 b0 + a1 b1 = (a0 + b1) (a1 + b0) - a0 a1 - b0 b1.
 *
 * The last two terms belong to a row or a column alone, so two additions stand in for a
 * multiply-add. Half a panel's columns are multiplied so, which keeps separate adders as busy as
 * the multipliers allow, in three quarters of the time.
 *
 * Numbers that are added must be of one magnitude. So each row of a and each crossed column of b is
 * scaled to a peak of about 1, after each step of the depth has been given a level that evens out
 * the rows of b. All are powers of two. Levels change sign in a pattern, so that the sum of a0 a1
 * stays small where a is all positive. */
#ifndef OM_BACKENDS_CPU_CROSSED_KERNELS_H
#define OM_BACKENDS_CPU_CROSSED_KERNELS_H

#include "backends/cpu/kernels.h"

/* A depth is a multiple of the first. Each row of a is followed by its sum of a0 a1 and its scale.
 */
enum { OM_CROSSED_DEPTH_UNIT = 16, OM_CROSSED_ROW_NOTES = 2, OM_CROSSED_TILE_ROWS = 5 };
enum { OM_CROSSED_BAND_TILES = 4 };

/* The panels that share their levels. */
enum { OM_CROSSED_PANELS = 4 };

/* Scales panels [depth, panel] in place. Each gets notes [panel]: the crossed columns' sums of
 * b0 b1, and then their scales; and a copy of the levels [depth]. Both step as b does.
 *
 * A zero weight would not keep out a large input's rounding error. So pruned panels are left for
 * the plain product, and their first level is NaN. */
typedef struct om_crossed_weights {
    float *b, *notes, *levels;
    int64_t depth, panels, b_step;
} om_crossed_weights;

typedef struct om_crossed_rows {
    const float *a, *levels;
    int64_t a_stride, rows, depth;
    float *to;
    int64_t to_stride;
} om_crossed_rows;

typedef struct om_crossed_kernels {
    void (*prepare_weights)(const om_crossed_weights *args);
    void (*prepare_rows)(const om_crossed_rows *args);
    void (*gemm)(const om_gemm *args); /* Of what those two give. */

    /* Whether the first lanes of two bands are large at the same pixels. If not, their product is
     * far below the rounding error of crossing them. */
    bool (*bands_overlap)(const float *a, const float *b, int64_t depth, int64_t lanes);
    /* Scales a band in place, and writes its notes in the rows after its depth. Each band of a
     * needs that, and those in the first half of each panel of b. */
    void (*prepare_band)(float *band, int64_t depth);
    void (*outer_products)(const om_outer_products *args);
} om_crossed_kernels;

#endif
