/* Max and average pooling. */
#include "derivatives/cases.h"

static om_value *draw_images(draw *d, const int32_t *size) {
    int32_t batch = draw_between(d, 1, 2);
    int32_t channels = draw_length(d);
    return draw_input(d, OM_SHAPE(batch, channels, size[0], size[1]), d->of->domains[0]);
}

static om_value *windowed(draw *d) {
    drawn_window w = draw_window(d);
    om_pool2d_options options = *OM_POOL2D(.padding_mode = w.padding_mode);
    memcpy(options.window, w.size, sizeof w.size);
    memcpy(options.stride, w.stride, sizeof w.stride);
    memcpy(options.dilation, w.dilation, sizeof w.dilation);
    memcpy(options.padding, w.padding, sizeof w.padding);
    options.rounding = (om_pool_rounding)draw_between(d, OM_POOL_FLOOR, OM_POOL_CEIL_DROP);
    options.count_padding = draw_flag(d);
    return d->of->pool(d->ctx, draw_images(d, w.image), &options);
}

static om_value *global(draw *d) {
    return d->of->pool(d->ctx, draw_images(d, draw_window(d).image), NULL);
}

const test_case pooling_cases[] = {
    {"max_pool2d", windowed, .pool = om_max_pool2d, .domains = {DISTINCT}},
    {"max_pool2d, global", global, .pool = om_max_pool2d, .domains = {DISTINCT}},
    {"avg_pool2d", windowed, .pool = om_avg_pool2d},
    {"avg_pool2d, global", global, .pool = om_avg_pool2d},
    {0},
};
