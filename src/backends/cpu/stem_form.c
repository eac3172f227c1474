#include "backends/cpu/stem_form.h"

#include <math.h>
#include <string.h>

enum { AT_INFINITY = 5 };

static const double points[OM_STEM_POINTS] = {1, 0, -1, 0.5, -2, INFINITY, -0.5};

/* For even and odd lines, and each point: the polynomial whose roots are the other points. */
static const float input_transform[2][OM_STEM_POINTS][OM_COMBINED_ROWS] = {
    {{0, -0.5F, -0.75F, 1.75F, 3, 1},
     {0.5F, 0.25F, -2.5F, -1.25F, 2, 1},
     {0, 0.5F, -0.25F, -2.25F, 1, 1},
     {0, -1, -2.5F, 0, 2.5F, 1},
     {0, 0.25F, 0, -1.25F, 0, 1},
     {0, 0.5F, 0.25F, -2.5F, -1.25F, 2, 1},
     {0, 1, -1.5F, -2, 1.5F, 1}},
    {{0, -1, 0.5F, 2.5F, 1},
     {1, -1.5F, -2, 1.5F, 1},
     {0, 1, -2.5F, 0.5F, 1},
     {0, -2, -1, 2, 1},
     {0, 0.5F, -1, -0.5F, 1},
     {0, 1, -1.5F, -2, 1.5F, 1}},
};

const float om_stem_output_transform[OM_STEM_LINES][OM_STEM_POINTS] = {
    {1, 1, 1, 1, 1, 0, 1},
    {1, 0, -1, 0.5F, -2, 0, -0.5F},
    {1, 0, 1, 0.25F, 4, 0, 0.25F},
    {1, 0, -1, 0.125F, -8, 1, -0.125F},
};

bool om_stem_fits(const om_conv_plan *plan) {
    const om_conv_source *in = &plan->input;
    return in->y.size == OM_STEM_TAPS && in->y.stride == 2 && in->y.dilation == 1 &&
           in->x.dilation == 1 && in->x.stride <= in->x.size && plan->groups == 1;
}

double om_stem_tap_factor(int point, int tap) {
    int phase = tap % 2;
    int tap_of_phase = tap / 2;
    if (phase >= om_stem_phases_at(point)) {
        return 0;
    }
    if (point == AT_INFINITY) {
        return tap >= OM_STEM_TAPS - 2;
    }
    double divisor = 0;
    for (int power = OM_COMBINED_ROWS - 1; power >= 0; power--) {
        divisor = divisor * points[point] + input_transform[phase][point][power];
    }
    return pow(points[point], tap_of_phase) / divisor;
}

/* Floats of one input line under this many windows. */
static int64_t line_floats(const om_conv_source *in, int64_t windows) {
    return ((windows - 1) * in->x.stride + in->x.size) * in->channels;
}

static int64_t row_stride(const om_conv_source *in) {
    return om_scratch_stride(2 * in->x.size * in->channels);
}

int64_t om_stem_scratch_floats(const om_conv_plan *plan, int64_t width) {
    return 2 * om_scratch_stride(line_floats(&plan->input, width)) +
           width * row_stride(&plan->input);
}

om_stem_input om_stem_begin(const om_conv_plan *plan, const float *data, om_tile at,
                            float *scratch) {
    int64_t line = om_scratch_stride(line_floats(&plan->input, at.width));
    memset(scratch, 0, (size_t)(2 * line) * sizeof(float)); /* The line's padding too. */
    return (om_stem_input){
        plan, data, at, scratch, scratch + line, scratch + 2 * line, row_stride(&plan->input)};
}

/* Transforms one phase's lines at a point, and lays each window out in its row. */
static void transform_lines(const om_stem_input *input, int point, int phase) {
    const om_conv_plan *plan = input->plan;
    const om_conv_source *in = &plan->input;
    int64_t origin = (input->at.x * in->x.stride - in->x.pad_before) * in->channels;
    int64_t first = om_max(0, origin);
    int64_t end = om_min(in->width * in->channels, origin + line_floats(in, input->at.width));
    if (first < end) {
        const float *lines[OM_COMBINED_ROWS];
        for (int64_t i = 0; i < OM_COMBINED_ROWS; i++) {
            int64_t y = 2 * (input->at.y + i) + phase - in->y.pad_before;
            bool used = y >= 0 && y < in->height && i + phase < OM_COMBINED_ROWS;
            lines[i] = used ? input->data + first +
                                  (input->at.image * in->height + y) * in->width * in->channels
                            : input->zeros;
        }
        plan->kernels->combine_rows(lines, input_transform[phase][point], end - first,
                                    &(om_target){.data = input->line + (first - origin)});
    }
    int64_t window = in->x.size * in->channels;
    plan->kernels->copy_rows(input->rows + phase * window, input->row_stride, input->line,
                             in->x.stride * in->channels, input->at.width, window);
}

void om_stem_transform(const om_stem_input *input, int point) {
    for (int phase = 0; phase < om_stem_phases_at(point); phase++) {
        transform_lines(input, point, phase);
    }
}
