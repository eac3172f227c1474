/* How a product is cut into stages and chunks, and where each one's weights lie. For the files that
 * implement product.h. */
#ifndef OM_BACKENDS_CPU_PRODUCT_STAGES_H
#define OM_BACKENDS_CPU_PRODUCT_STAGES_H

#include "backends/cpu/product.h"

static inline int stage_count(const om_product *product) {
    return product->strassen ? OM_STRASSEN_STAGES : 1;
}

static inline int64_t stage_rows(const om_product *product, int64_t rows) {
    return product->strassen ? (rows + 1) / 2 : rows;
}

static inline int64_t stage_depth(const om_product *product) {
    return product->strassen ? product->depth / 2
           : product->bf16   ? om_bf16_pairs(product->depth)
                             : product->depth;
}

/* The depth of one call: a panel this deep stays in cache while the rows pass by. A crossed
 * product reads it too fast for any but the first level. */
static inline int64_t chunk_depth(const om_product *product) {
    enum { CHUNK_FLOATS = 32768, CROSSED_FLOATS = 8192 };
    int64_t most = (product->crossed ? CROSSED_FLOATS : CHUNK_FLOATS) / product->kernels->panel;
    most = product->unskipped ? OM_SKIPPING_DEPTH : most;
    int64_t depth = stage_depth(product);
    return depth <= most ? depth : om_round_up(om_ceil_div(depth, om_ceil_div(depth, most)), 16);
}

static inline int64_t chunk_count(const om_product *product) {
    return om_ceil_div(stage_depth(product), chunk_depth(product));
}

static inline int64_t crossed_stride(const om_product *product) {
    return om_scratch_stride(chunk_depth(product) + OM_CROSSED_ROW_NOTES);
}

/* The rows of each temporary. */
static inline int64_t held_rows(const om_product *product, int64_t rows) {
    return product->unskipped ? om_round_up(rows, OM_SKIPPING_ROWS) : stage_rows(product, rows);
}

/* Where in a strip the weights of a stage start, or past the last one Strassen's scales. */
static inline int64_t stage_offset(const om_product *product, int64_t stage_index) {
    return stage_index * stage_depth(product) * product->kernels->panel;
}

/* The same for the notes of the chunk that starts at this depth. Its levels follow. */
static inline int64_t notes_offset(const om_product *product, int64_t stage_index, int64_t depth) {
    int64_t panel = product->kernels->panel;
    int64_t chunks = stage_index * chunk_count(product) + depth / chunk_depth(product);
    return stage_offset(product, stage_count(product)) + (product->strassen + chunks) * panel +
           stage_index * stage_depth(product) + depth;
}

#endif
