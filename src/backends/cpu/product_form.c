/* Choosing a product's form, which lays out its weights. */
#include "backends/cpu/product_stages.h"

bool om_product_init(om_product *product, const om_cpu_kernels *kernels, bool strassen,
                     int64_t depth, int64_t columns) {
    int64_t panel = kernels->panel;
    int64_t strip_columns = strassen ? 2 * panel : panel;
    *product = (om_product){
        .kernels = kernels,
        .strassen = strassen,
        .depth = depth,
        .columns = columns,
        .strips = om_ceil_div(columns, strip_columns),
        .strip_columns = strip_columns,
        .strip_floats = (strassen ? OM_STRASSEN_STAGES * (depth / 2) + 1 : depth) * panel,
    };
    return !strassen || (depth > 0 && depth % 2 == 0 && columns % strip_columns == 0);
}

void om_product_narrow(om_product *product, int64_t strip_columns) {
    const om_cpu_kernels *kernels = product->kernels;
    product->narrows = true;
    product->strip_columns =
        om_min(kernels->panel, om_round_up(om_max(1, strip_columns), kernels->lanes));
    product->strips = om_ceil_div(product->columns, product->strip_columns);
    product->strip_floats = product->depth * product->strip_columns;
}

void om_product_use_bf16(om_product *product, const om_bf16_kernels *bf16) {
    product->bf16 = bf16;
    product->strip_floats = stage_depth(product) * product->kernels->panel;
}

bool om_product_can_split(const om_product *product, int64_t depth) {
    return product->unskipped && depth && (!product->crossed || depth % chunk_depth(product) == 0);
}

bool om_product_cross(om_product *product) {
    int64_t depth = stage_depth(product);
    if (!depth || depth % OM_CROSSED_DEPTH_UNIT || product->bf16 || product->narrows) {
        return false;
    }
    product->crossed = true;
    product->strip_floats = notes_offset(product, stage_count(product), 0);
    return true;
}

int64_t om_product_crossing_parts(const om_product *product) {
    return om_ceil_div(product->strips, OM_CROSSED_PANELS) * stage_count(product) *
           chunk_count(product);
}

void om_product_cross_part(const om_product *product, float *matrix, int64_t part) {
    int64_t panel = product->kernels->panel;
    int64_t depth = part % chunk_count(product) * chunk_depth(product);
    int64_t stage_index = part / chunk_count(product) % stage_count(product);
    int64_t first = part / chunk_count(product) / stage_count(product) * OM_CROSSED_PANELS;
    float *strip = matrix + first * product->strip_floats;
    float *notes = strip + notes_offset(product, stage_index, depth);
    product->kernels->crossed->prepare_weights(
        &(om_crossed_weights){.b = strip + stage_offset(product, stage_index) + depth * panel,
                              .notes = notes,
                              .levels = notes + panel,
                              .depth = om_min(chunk_depth(product), stage_depth(product) - depth),
                              .panels = om_min(OM_CROSSED_PANELS, product->strips - first),
                              .b_step = product->strip_floats});
}
