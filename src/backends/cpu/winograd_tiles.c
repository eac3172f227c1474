#include "backends/cpu/winograd_tiles.h"

/* With this, offsets into a block fit 32 bits. */
enum { MOST_CHANNELS = 1 << 14, MOST_DILATION = 1 << 10 };

static bool axis_fits(const om_window_axis *axis, int64_t spread, const om_winograd_form *form) {
    int64_t most_dilation = form->stride * form->spread == 1 ? MOST_DILATION : 1;
    return axis->size == 3 && axis->dilation <= most_dilation && axis->stride == form->stride &&
           spread == form->spread && (spread == 1 || axis->pad_before % 2);
}

bool om_window_fits_form(const om_conv_plan *plan) {
    const om_winograd_form *form = plan->algorithm->form;
    const om_conv_source *in = &plan->input;
    return axis_fits(&in->y, plan->spread_y, form) && axis_fits(&in->x, plan->spread_x, form) &&
           in->channels <= MOST_CHANNELS;
}

bool om_form_fits(const om_conv_plan *plan) {
    return om_window_fits_form(plan) && plan->groups == 1 && plan->input.y.dilation == 1 &&
           plan->input.x.dilation == 1;
}

/* Tiles start at multiples of the spread. */
static int64_t tile_start(const om_conv_plan *plan, int64_t index, int64_t tiles, int64_t length) {
    int halves = plan->algorithm->form->spread == 2;
    return om_min(length, index * ((length + halves) >> halves) / tiles << halves);
}

/* Returns the tile's first output along an axis, and leaves the later axes' part of its index. */
static int64_t place_tile(const om_conv_plan *plan, const om_window_axis *axis, int64_t length,
                          int64_t *index, int64_t *outputs) {
    int64_t tiles = om_tiles_along(plan, axis, length);
    int64_t own = *index % tiles;
    int64_t remainder = 0;
    *index /= tiles;
    if (axis->dilation > 1) {
        int64_t remainders = om_min(axis->dilation, length);
        remainder = own % remainders;
        own /= remainders;
        tiles /= remainders;
        length = om_ceil_div(length - remainder, axis->dilation);
    }
    int64_t start = tile_start(plan, own, tiles, length);
    *outputs = tile_start(plan, own + 1, tiles, length) - start;
    return remainder + start * axis->dilation;
}

om_tile om_tile_at(const om_conv_plan *plan, int64_t index) {
    om_tile t = {.image = index};
    t.x = place_tile(plan, &plan->input.x, plan->width, &t.image, &t.width);
    t.y = place_tile(plan, &plan->input.y, plan->height, &t.image, &t.height);
    return t;
}

static int64_t first_input(const om_winograd_form *form, const om_window_axis *axis,
                           int64_t output) {
    int64_t origin = output * form->stride - axis->pad_before;
    return form->spread == 1 ? origin : (origin + 1) / 2;
}

void om_tile_inputs(const om_conv_plan *plan, const om_tile *tile, const float *input,
                    const float *zeros, const float **pixels) {
    const om_winograd_form *form = plan->algorithm->form;
    const om_conv_source *in = &plan->input;
    int64_t top = first_input(form, &in->y, tile->y);
    int64_t left = first_input(form, &in->x, tile->x);
    for (int64_t y = top; y < top + form->inputs * in->y.dilation; y += in->y.dilation) {
        int64_t width = y >= 0 && y < in->height ? in->width : 0;
        int64_t line = (tile->image * in->height + y) * in->width;
        for (int64_t x = left; x < left + form->inputs * in->x.dilation; x += in->x.dilation) {
            *pixels++ = x >= 0 && x < width ? input + (line + x) * in->channels : zeros;
        }
    }
}
