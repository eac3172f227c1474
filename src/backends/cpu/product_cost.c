/* Estimating a product's time. */
#include "backends/cpu/product_stages.h"

#include <math.h>

static double cycles_at_width(const om_product *product, int64_t rows, int64_t width) {
    const double per_call = 100;
    const double per_vector_stored = 1.5;
    int64_t call_rows = stage_rows(product, rows);
    /* Two multiply-adds start each cycle and take four, so fewer than eight sums wait. */
    int64_t vectors = om_max(8 * om_ceil_div(call_rows, OM_TILE_ROWS),
                             call_rows * width / product->kernels->lanes);
    double steps = (double)stage_depth(product) * (product->bf16 ? product->bf16->step_cost : 1);
    double call = per_call + (double)vectors * (steps / 2 + per_vector_stored);
    if (product->crossed && !product->unskipped) {
        const double saved_per_step = 0.1; /* Of the eighth that is due. */
        const double per_vector_scaled = 1.5;
        double chunks = (double)chunk_count(product);
        double preparing = (double)call_rows * (15 * chunks + 3 * steps / product->kernels->lanes);
        call += (double)vectors * (per_vector_scaled * chunks - saved_per_step * steps) +
                preparing / (double)om_min(product->strips, OM_CROSSED_PANELS);
    }
    if (product->unskipped) {
        const double per_vector_listed = 3;
        const double per_vector_carried = 2;
        const double share =
            product->unskipped - (product->crossed ? 0.02 : 0); /* It can fall back. */
        const double sharing = (double)OM_MOST_RUN_COLUMNS / product->kernels->panel;
        double listing = per_vector_listed * (double)call_rows * steps / product->kernels->lanes;
        call += (double)vectors *
                    (per_vector_carried * (double)chunk_count(product) - (1 - share) * steps / 2) +
                listing / fmin((double)product->strips, sharing);
    }
    return stage_count(product) * call;
}

double om_product_strip_cycles(const om_product *product, int64_t rows) {
    int64_t strips = om_max(1, product->strips);
    double usual = cycles_at_width(product, rows, om_strip_width(product, 0));
    double last = cycles_at_width(product, rows,
                                  om_strip_width(product, (strips - 1) * product->strip_columns));
    return usual + (last - usual) / (double)strips;
}

double om_product_prepare_cycles(const om_product *product, int64_t rows) {
    double per_vector = product->strassen ? 3 : product->bf16 ? 1.5 : 0;
    return per_vector * (double)(rows * product->depth) / product->kernels->lanes;
}
