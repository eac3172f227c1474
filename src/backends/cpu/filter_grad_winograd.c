/* The filter gradient of a 3x3 convolution by the transpose of Winograd's algorithm. Tiles of the
 * input are transformed as in the forward pass, and tiles of the result's gradient by the transpose
 * of the output transform. Each slot sums their products over all the tiles, so only the finished
 * sums are transformed back, by the transpose of the filter's transform. */
#include "backends/cpu/filter_grad.h"

#include <string.h>

enum { TAPS = 9, MOST_TILES = 48, MOST_STRIDED_TILES = 32 };

static void point_at_gradients(const om_filter_task *task, const om_tile *tile,
                               const float **pixels) {
    const om_conv_plan *conv = &task->plan->conv;
    int64_t side = conv->algorithm->form->outputs;
    int64_t first = (tile->image * conv->height + tile->y) * conv->width + tile->x;
    for (int64_t y = 0; y < side; y++) {
        for (int64_t x = 0; x < side; x++) {
            *pixels++ = y < tile->height && x < tile->width
                            ? task->result_grad + (first + y * conv->width + x) * conv->channels
                            : task->spare;
        }
    }
}

/* Gives a tile the next row of each position that it needs, and the spare row of the others. */
static void take_rows(const om_filter_task *task, const om_tile *tile, int32_t *depths,
                      int32_t *offsets) {
    const om_winograd_form *form = task->plan->conv.algorithm->form;
    int paired = task->plan->tiles_pair;
    int64_t spare = om_round_up(task->plan->chunk, 1 + paired);
    for (int y = 0, i = 0; y < form->span; y++) {
        int64_t width = form->first_output[y] < tile->height ? tile->width : 0;
        for (int x = 0; x < form->span; x++, i++) {
            int64_t place = form->first_output[x] < width ? depths[i]++ : spare;
            offsets[i] = (int32_t)(i * task->at.position_stride + (place >> paired) * OM_BAND +
                                   (place & paired));
        }
    }
}

static void add_tiles(om_filter_task *task, int64_t first, int64_t count) {
    const om_conv_plan *conv = &task->plan->conv;
    const om_winograd_form *form = conv->algorithm->form;
    const om_bf16_kernels *bf16 = conv->bf16;
    memset(task->spare, 0, (size_t)om_max(task->filters, task->channels) * sizeof(float));
    int32_t depths[OM_MAX_POSITIONS] = {0};
    for (int64_t i = first; i < first + count; i++) {
        om_tile tile = om_tile_at(conv, i);
        int32_t offsets[OM_MAX_POSITIONS];
        const float *pixels[OM_MAX_POSITIONS];
        take_rows(task, &tile, depths, offsets);
        point_at_gradients(task, &tile, pixels);
        (bf16 ? bf16->paired_gradient : conv->kernels->winograd_gradient)[form->kind](
            pixels, task->filters, task->operands, offsets, task->at.band_stride);
        om_tile_inputs(conv, &tile, task->input, task->spare, pixels);
        (bf16 ? bf16->paired_input : conv->kernels->winograd_input)[form->kind](
            pixels, task->channels, task->operands + task->at.input_bands, offsets,
            task->at.band_stride);
    }
    for (int64_t i = first + count; i < om_min(task->end, first + 2 * count); i++) {
        om_tile tile = om_tile_at(conv, i);
        om_filter_fetch(task, &tile);
    }
    uint8_t slots[OM_MAX_POSITIONS];
    for (int i = 0; i < task->plan->positions; i++) {
        slots[i] = (uint8_t)(form->slot[i / form->span] * form->slots + form->slot[i % form->span]);
        depths[i] = bf16 ? (int32_t)om_bf16_pairs(depths[i]) : depths[i];
    }
    om_filter_multiply(task, depths, slots);
}

static void store(om_filter_task *task) {
    const om_conv_plan *conv = &task->plan->conv;
    for (int64_t filter = 0; filter < task->filters; filter++) {
        conv->kernels->winograd_taps(conv->algorithm->form,
                                     task->sums + filter * task->at.sum_stride,
                                     task->at.slot_stride, task->channels, task->spare);
        om_filter_store(task, filter, task->spare);
    }
}

/* The positions along one axis that a tile needs, on average. */
static double mean_positions(const om_conv_plan *conv, int64_t length) {
    const om_winograd_form *form = conv->algorithm->form;
    int64_t tiles = om_ceil_div(length, conv->algorithm->form->outputs);
    int64_t positions = 0;
    for (int i = 0; i < form->span; i++) {
        positions += form->first_output[i] < length / tiles    ? tiles
                     : form->first_output[i] == length / tiles ? length % tiles
                                                               : 0;
    }
    return (double)positions / (double)tiles;
}

bool om_filter_plan_winograd(om_filter_plan *plan) {
    const om_conv_plan *conv = &plan->conv;
    const om_winograd_form *form = conv->algorithm->form;
    plan->units = om_tile_count(conv);
    plan->most_chunk = conv->input.y.stride > 1 ? MOST_STRIDED_TILES : MOST_TILES;
    plan->positions = (int64_t)form->span * form->span;
    plan->slots = (int64_t)form->slots * form->slots;
    plan->spare_per_filter = 1;
    plan->spare_per_channel = TAPS;
    plan->pixels_per_unit = (int64_t)form->outputs * form->outputs;
    plan->depth_per_unit = mean_positions(conv, conv->height) * mean_positions(conv, conv->width);
    plan->cycles_per_vector = 5;
    if (conv->bf16) {
        plan->tiles_pair = true;
        plan->most_chunk *= 2;
        plan->depth_per_unit *= conv->bf16->step_cost / 2;
        plan->cycles_per_vector *= 2 / conv->bf16->step_cost;
    }
    plan->add_chunk = add_tiles;
    plan->store = store;
    return om_form_fits(conv);
}
