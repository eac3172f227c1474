#include "backends/cpu/winograd_tiles.h"

/* With this, offsets into a block fit 32 bits. */
enum { MOST_CHANNELS = 1 << 14 };

static bool axis_fits(const om_window_axis *axis, int64_t spread, const om_winograd_form *form) {
    return axis->size == 3 && axis->dilation == 1 && axis->stride == form->stride &&
           spread == form->spread && (spread == 1 || axis->pad_before % 2);
}

bool om_form_fits(const om_conv_plan *plan) {
    const om_winograd_form *form = plan->algorithm->form;
    const om_conv_source *in = &plan->input;
    return axis_fits(&in->y, plan->spread_y, form) && axis_fits(&in->x, plan->spread_x, form) &&
           plan->groups == 1 && in->channels <= MOST_CHANNELS;
}

/* Tiles start at multiples of the spread. */
static int64_t tile_start(const om_conv_plan *plan, int64_t index, int64_t tiles, int64_t length) {
    int halves = plan->algorithm->form->spread == 2;
    return om_min(length, index * ((length + halves) >> halves) / tiles << halves);
}

om_tile om_tile_at(const om_conv_plan *plan, int64_t index) {
    int64_t down = om_tiles_along(plan, plan->height);
    int64_t across = om_tiles_along(plan, plan->width);
    int64_t row = index / across % down;
    int64_t column = index % across;
    om_tile t = {.image = index / across / down,
                 .y = tile_start(plan, row, down, plan->height),
                 .x = tile_start(plan, column, across, plan->width)};
    t.height = tile_start(plan, row + 1, down, plan->height) - t.y;
    t.width = tile_start(plan, column + 1, across, plan->width) - t.x;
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
    for (int64_t y = top; y < top + form->inputs; y++) {
        int64_t width = y >= 0 && y < in->height ? in->width : 0;
        int64_t line = (tile->image * in->height + y) * in->width;
        for (int64_t x = left; x < left + form->inputs; x++) {
            *pixels++ = x >= 0 && x < width ? input + (line + x) * in->channels : zeros;
        }
    }
}
