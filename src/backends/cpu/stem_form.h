/* A window of 7 rows at stride 2, as in a ResNet's first layer: Winograd's algorithm down the
 * columns, and a direct product along the rows, which with 3 channels is where the depth is.
 *
 * Even input lines meet 4 of the taps and odd lines 3, each at stride 1. F(4, 4) and F(4, 3) on the
 * same points share their output transform, so 4 output lines take 13 multiplies in place of 28. */
#ifndef OM_BACKENDS_CPU_STEM_FORM_H
#define OM_BACKENDS_CPU_STEM_FORM_H

#include "backends/cpu/winograd_tiles.h"

enum { OM_STEM_TAPS = 7, OM_STEM_LINES = 4, OM_STEM_POINTS = OM_COMBINED_ROWS };
enum { OM_STEM_AT_ONE = 0 };

bool om_stem_fits(const om_conv_plan *plan);

/* The points' powers. */
extern const float om_stem_output_transform[OM_STEM_LINES][OM_STEM_POINTS];

/* The odd lines do without the last point. */
static inline int om_stem_phases_at(int point) {
    return point == OM_STEM_POINTS - 1 ? 1 : 2;
}

/* What a row of the filter adds to its phase's transformed weight at a point. */
double om_stem_tap_factor(int point, int tap);

/* Transforming the input under a stretch of up to 4 output lines. */
typedef struct om_stem_input {
    const om_conv_plan *plan;
    const float *data;
    om_tile at;
    float *zeros, *line, *rows;
    int64_t row_stride;
} om_stem_input;

int64_t om_stem_scratch_floats(const om_conv_plan *plan, int64_t width);

om_stem_input om_stem_begin(const om_conv_plan *plan, const float *data, om_tile at,
                            float *scratch);

/* Fills a row for each window, as [phases, x taps, channels]. */
void om_stem_transform(const om_stem_input *input, int point);

#endif
