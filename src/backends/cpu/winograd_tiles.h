/* Cutting a convolution's output into Winograd's tiles, numbered through the whole batch. */
#ifndef OM_BACKENDS_CPU_WINOGRAD_TILES_H
#define OM_BACKENDS_CPU_WINOGRAD_TILES_H

#include "backends/cpu/conv_plan.h"

enum { OM_MAX_POSITIONS = OM_MAX_SPAN * OM_MAX_SPAN };

/* A rectangle of one image's pixels. */
typedef struct om_tile {
    int64_t image, y, x, height, width;
} om_tile;

/* Whether the plan's window is one that its algorithm's form computes; and that too with no groups
 * and no dilation. */
bool om_window_fits_form(const om_conv_plan *plan);
bool om_form_fits(const om_conv_plan *plan);

/* A dilated window never mixes pixels of different remainders, so each remainder has its own tiles,
 * whose pixels are that far apart. */
static inline int64_t om_tiles_along(const om_conv_plan *plan, const om_window_axis *axis,
                                     int64_t length) {
    return om_min(axis->dilation, length) *
           om_ceil_div(length, axis->dilation * plan->algorithm->form->outputs);
}

static inline int64_t om_tiles_across(const om_conv_plan *plan) {
    return om_tiles_along(plan, &plan->input.x, plan->width);
}

static inline int64_t om_tile_count(const om_conv_plan *plan) {
    return plan->images * om_tiles_along(plan, &plan->input.y, plan->height) *
           om_tiles_across(plan);
}

/* Outputs are shared evenly among an axis's tiles, 7 as 3 + 4: short tiles skip multiplies. */
om_tile om_tile_at(const om_conv_plan *plan, int64_t index);

/* Points at each input pixel that a tile reads, or at zeros where that is padding. */
void om_tile_inputs(const om_conv_plan *plan, const om_tile *tile, const float *input,
                    const float *zeros, const float **pixels);

#endif
