#include "backends/conv_cases.h"

#include "core/arithmetic.h"

/* OM_SHAPE is no constant. */
#define SHAPE(...)                                                                                 \
    {                                                                                              \
        .rank = 4, .dims = { __VA_ARGS__ }                                                         \
    }

bool needs_spread(const om_conv_algorithm *algorithm) {
    return algorithm->plan == om_plan_scatter || (algorithm->form && algorithm->form->spread > 1);
}

int32_t usual_stride(const om_conv_algorithm *algorithm) {
    return algorithm->form ? algorithm->form->stride * algorithm->form->spread
           : algorithm->plan == om_plan_stem || needs_spread(algorithm) ? 2
                                                                        : 1;
}

int64_t usual_window(const om_conv_algorithm *algorithm) {
    return algorithm->plan == om_plan_stem ? 7 : 3;
}

static void draw_axis(dice *d, const om_conv_algorithm *algorithm, bool pointwise, int axis,
                      conv_case *c) {
    om_conv2d_options *o = &c->options;
    const om_winograd_form *form = algorithm->form;
    int64_t size = form ? 3 : pointwise ? 1 : roll(d, 1, 4);
    o->stride[axis] = form ? usual_stride(algorithm) : roll(d, 0, pointwise ? 2 : 3);
    o->stride[axis] = algorithm->plan == om_plan_sparse && roll(d, 0, 3) ? 1 : o->stride[axis];
    o->dilation[axis] = form ? 1 : roll(d, 1, 3);
    if (algorithm->plan == om_plan_stem) {
        size = axis == 0 ? 7 : roll(d, 3, 7);
        o->stride[axis] = axis == 0 ? 2 : o->stride[axis];
        o->dilation[axis] = 1;
    }
    if (o->padding_mode == OM_PAD_EXPLICIT && !pointwise) {
        o->padding[axis] = roll(d, 0, 3);
        o->padding[axis + 2] = roll(d, 0, 3);
    }
    int64_t reach = (size - 1) * o->dilation[axis] + 1 - o->padding[axis] - o->padding[axis + 2];
    c->filter.dims[2 + axis] = size;
    c->input.dims[2 + axis] = om_max(1, reach) + roll(d, 0, 10);
}

conv_case draw_case(dice *d, const om_conv_algorithm *algorithm) {
    conv_case c = {.input.rank = 4, .filter.rank = 4};
    bool depthwise = algorithm->plan == om_plan_depthwise;
    bool direct = algorithm->plan == om_plan_direct || algorithm->plan == om_plan_scatter;
    c.options.groups = depthwise ? roll(d, 1, 90) : direct ? roll(d, 0, 2) : 1;
    c.options.padding_mode = (om_padding_mode)(roll(d, 0, 4) % 3);
    int64_t groups = om_max(1, c.options.groups);
    int64_t in = depthwise ? 1 : roll(d, 1, 36);
    int64_t out = depthwise ? 1 : roll(d, 1, 80);
    if (algorithm->strassen) { /* The widest strip is 128 columns. */
        in = om_round_up(in / 2 + 1, 2);
        out = roll(d, 0, 1) ? 128 : om_round_up(out, 32);
    }
    if (algorithm->plan == om_plan_diagonals) { /* Some end within a vector. */
        in = out = 2 << roll(d, 0, 4);
        groups = c.options.groups = roll(d, 2, (int32_t)om_max(3, 80 / in));
    }
    c.input.dims[OM_N] = roll(d, 1, 3);
    c.input.dims[OM_C] = in * groups;
    c.filter.dims[0] = out * groups;
    c.filter.dims[1] = in;
    bool pointwise = (direct || depthwise) && roll(d, 0, 2) == 0;
    draw_axis(d, algorithm, pointwise, 0, &c);
    draw_axis(d, algorithm, pointwise, 1, &c);
    return c;
}

om_value *random_activation(om_context *ctx, dice *d, om_value *x) {
    static om_value *(*const activations[])(om_context *, om_value *) = {
        om_relu, om_relu6, om_hard_sigmoid, om_hard_swish, om_silu, om_gelu};
    return activations[roll(d, 0, OM_COUNT(activations) - 1)](ctx, x);
}

static bool skips(const char *algorithm) {
    return algorithm && strstr(algorithm, "skipping");
}

int instruction_set_count(const char *algorithm) {
    int count = 0;
    while (kernels_under_test(count) &&
           (!skips(algorithm) || kernels_under_test(count)->skipping)) {
        count++;
    }
    return count;
}

void thin_for(const char *algorithm, dice *d, om_tensor *tensor) {
    static const int32_t one_in[] = {1, 2, 3, 5, 100};
    int32_t period = skips(algorithm) ? one_in[roll(d, 0, OM_COUNT(one_in) - 1)] : 1;
    for (size_t i = 0; period > 1 && i < om_tensor_count(tensor); i++) {
        floats(tensor)[i] *= roll(d, 1, period) == 1 ? 1.0F : 0.0F;
    }
}

const conv_case *degenerate_case(size_t index) {
    static const conv_case cases[] = {
        {.input = SHAPE(0, 3, 5, 5), .filter = SHAPE(4, 3, 3, 3)},
        {.input = SHAPE(2, 0, 5, 5), .filter = SHAPE(32, 0, 3, 3)},
        {.input = SHAPE(2, 3, 5, 5), .filter = SHAPE(0, 3, 3, 3)},
        {.input = SHAPE(2, 3, 0, 5), .filter = SHAPE(4, 3, 3, 3)},
        {.input = SHAPE(1, 2, 0, 0), .filter = SHAPE(32, 2, 3, 3), .options.padding = {2, 2, 2, 2}},
        {.input = SHAPE(2, 6, 9, 7), .filter = SHAPE(32, 6, 9, 7)},
        {.input = SHAPE(1, 4, 1, 1), .filter = SHAPE(32, 4, 3, 3), .options.padding = {1, 1, 1, 1}},
        {.input = SHAPE(1, 4, 3, 3), .filter = SHAPE(32, 4, 1, 1), .options.padding = {5, 0, 0, 4}},
        {.input = SHAPE(1, 4, 3, 3), .filter = SHAPE(8, 1, 2, 2), .options.groups = 4},
        {.input = SHAPE(1, 8, 0, 0),
         .filter = SHAPE(8, 4, 3, 3),
         .options = {.padding = {2, 2, 2, 2}, .groups = 2}},
        {.input = SHAPE(0, 8, 3, 3), .filter = SHAPE(8, 4, 3, 3), .options.groups = 2},
        {.input = SHAPE(1, 2, 3, 3),
         .filter = SHAPE(2, 1, 1, 1),
         .options = {.stride = {INT32_MAX, INT32_MAX},
                     .dilation = {INT32_MAX, INT32_MAX},
                     .groups = 2}},
    };
    return index < OM_COUNT(cases) ? &cases[index] : NULL;
}
