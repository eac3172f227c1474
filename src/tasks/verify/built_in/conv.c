/* Convolution and its two gradients, on shapes that reach each algorithm and its edges. */
#include "core/arithmetic.h"
#include "tasks/verify/built_in/cases.h"

om_shape om_layer_input_shape(const om_layer_sizes *sizes) {
    return OM_SHAPE(sizes->batch, sizes->in, sizes->height, sizes->width);
}

om_shape om_layer_filter_shape(const om_layer_sizes *sizes) {
    return OM_SHAPE(sizes->out, sizes->in / sizes->groups, sizes->window, sizes->window);
}

om_conv2d_options om_layer_options(const om_layer_sizes *sizes) {
    int32_t reach = (sizes->window - 1) * sizes->dilation;
    int32_t before = reach / 2;
    return *OM_CONV2D(.stride = {sizes->stride, sizes->stride},
                      .dilation = {sizes->dilation, sizes->dilation},
                      .padding = {before, before, reach - before, reach - before},
                      .groups = sizes->groups);
}

static om_shape output_shape(const om_layer_sizes *sizes) {
    return OM_SHAPE(sizes->batch, sizes->out, om_ceil_div(sizes->height, sizes->stride),
                    om_ceil_div(sizes->width, sizes->stride));
}

/* Constant weights are packed once, and those of training on each run. */
enum { CONSTANT_FILTER, VARIABLE_FILTER };

static om_value *draw_filter(om_sketch *sketch, int64_t channels) {
    const om_layer_sizes *sizes = &sketch->sizes;
    return (sketch->spec->variant == VARIABLE_FILTER ? om_draw_input : om_draw_weights)(
        sketch, om_layer_filter_shape(sizes),
        channels / sizes->groups * sizes->window * sizes->window);
}

void om_conv_case(om_sketch *sketch) {
    const om_layer_sizes *sizes = &sketch->sizes;
    om_conv2d_options options = om_layer_options(sizes);
    om_value *x = om_draw_input(sketch, om_layer_input_shape(sizes), 1);
    om_value *filter = draw_filter(sketch, sizes->in);
    om_value *bias = om_draw_weights(sketch, OM_SHAPE(sizes->out), 1);
    om_show(sketch, om_conv2d(sketch->ctx, x, filter, bias, &options));
}

void om_conv_input_grad_case(om_sketch *sketch) {
    const om_layer_sizes *sizes = &sketch->sizes;
    om_conv2d_options options = om_layer_options(sizes);
    om_shape input = om_layer_input_shape(sizes);
    om_value *dy = om_draw_input(sketch, output_shape(sizes), 1);
    om_value *filter = draw_filter(sketch, sizes->out);
    om_show(sketch, om_conv2d_input_grad(sketch->ctx, dy, filter, input.dims, &options));
}

void om_conv_filter_grad_case(om_sketch *sketch) {
    const om_layer_sizes *sizes = &sketch->sizes;
    om_conv2d_options options = om_layer_options(sizes);
    om_shape filter = om_layer_filter_shape(sizes);
    om_shape output = output_shape(sizes);
    om_value *x = om_draw_input(sketch, om_layer_input_shape(sizes), 1);
    om_value *dy = om_draw_input(sketch, output, om_shape_count(&output) / sizes->out);
    om_show(sketch, om_conv2d_filter_grad(sketch->ctx, x, dy, filter.dims, &options));
}

const om_built_in om_conv_cases[] = {
    {"1x1", .sizes = {19, 37, 9, 7, .batch = 2}},
    {"1x1_wide", .sizes = {256, 128, 14, .batch = 1}},
    {"1x1_stride2", .sizes = {32, 48, 11, .stride = 2, .batch = 2}},
    {"2x2", .sizes = {6, 10, 9, 8, .window = 2}},
    {"3x3", .sizes = {32, 48, 14, 13, .window = 3}},
    {"3x3_trained", .sizes = {32, 32, 12, .window = 3, .batch = 2}, .variant = VARIABLE_FILTER},
    {"3x3_stride2", .sizes = {32, 48, 23, 24, .window = 3, .stride = 2}},
    {"3x3_dilated", .sizes = {8, 12, 13, .window = 3, .dilation = 3}},
    {"3x3_grouped", .sizes = {12, 18, 10, .window = 3, .groups = 3, .batch = 2}},
    {"5x5_stride3", .sizes = {5, 7, 17, 14, .window = 5, .stride = 3}},
    {"7x7_stem", .sizes = {3, 32, 38, .window = 7, .stride = 2}},
    {"depthwise_3x3", .sizes = {40, 40, 13, 11, .window = 3, .groups = 40, .batch = 2}},
    {"depthwise_5x5_stride2", .sizes = {24, 24, 15, .window = 5, .stride = 2, .groups = 24}},
    {"depthwise_doubling", .sizes = {6, 12, 9, .window = 3, .groups = 6}},
    {"resnet_stem", .sizes = {3, 64, 224, .window = 7, .stride = 2}, .nightly = true},
    {"resnet_3x3_early", .sizes = {64, 64, 56, .window = 3}, .nightly = true},
    {"resnet_3x3_stride2", .sizes = {128, 128, 56, .window = 3, .stride = 2}, .nightly = true},
    {"resnet_3x3_late", .sizes = {512, 512, 7, .window = 3}, .nightly = true},
    {"resnet_1x1", .sizes = {1024, 256, 14, .batch = 2}, .nightly = true},
    {0},
};
