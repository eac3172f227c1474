/* Filter gradients that skip the input's zeros. Nothing is packed: the input is listed, a tap at a
 * time, and the result's gradient is read where it lies. The sums are [taps, channels, filters], in
 * strips of filters. */
#include "backends/cpu/filter_grad.h"
#include "backends/cpu/skipping_kernels.h"

enum { MOST_PIXELS = 384 };

static int64_t strip_filters(const om_filter_plan *plan) {
    return (int64_t)OM_SKIPPING_VECTORS * plan->conv.kernels->lanes;
}

static int64_t block_floats(const om_filter_plan *plan) {
    return (OM_SKIPPING_DEPTH + 1) * strip_filters(plan);
}

static void store(om_filter_task *task) {
    const om_filter_plan *plan = task->plan;
    int64_t width = strip_filters(plan);
    int64_t depth = task->channels * om_filter_taps(plan);
    for (int64_t first = 0; first < task->filters; first += OM_BAND) {
        int64_t filters = om_min(OM_BAND, task->filters - first);
        const float *sums = task->sums + first / width * width * depth + first % width;
        if (om_filter_taps(plan) == 1) {
            plan->conv.kernels->transpose_rows(task->block + first * plan->channels, plan->channels,
                                               sums, width, filters, depth);
            continue;
        }
        plan->conv.kernels->transpose_rows(task->spare, depth, sums, width, filters, depth);
        for (int64_t i = 0; i < filters; i++) {
            om_filter_store(task, first + i, task->spare + i * depth);
        }
    }
}

/* The input's pixels that a tap reads, or NULL in the padding. */
static void find_pixels(const om_filter_task *task, int64_t tap, int64_t first, int64_t count,
                        const float **pixels) {
    const om_conv_plan *conv = &task->plan->conv;
    const om_conv_source *in = &conv->input;
    for (int64_t done = 0; done < count;) {
        om_tile at = om_stretch_at(conv, first + done, first + count);
        int64_t y = at.y * in->y.stride - in->y.pad_before + tap / in->x.size * in->y.dilation;
        int64_t x = at.x * in->x.stride - in->x.pad_before + tap % in->x.size * in->x.dilation;
        for (int64_t i = 0; i < at.width; i++, x += in->x.stride) {
            bool inside = y >= 0 && y < in->height && x >= 0 && x < in->width;
            pixels[done++] =
                inside ? task->input + ((at.image * in->height + y) * in->width + x) * in->channels
                       : NULL;
        }
    }
}

static void add_pixels(om_filter_task *task, int64_t first, int64_t count) {
    const om_filter_plan *plan = task->plan;
    int64_t taps = om_filter_taps(plan);
    int64_t width = strip_filters(plan);
    om_filter_fetch_pixels(task, first + count, om_min(task->end, first + 2 * count));
    om_fetch_list list =
        om_filter_take_list(task, taps * om_ceil_div(task->channels, OM_SKIPPING_DEPTH) *
                                      om_ceil_div(task->filters, width));
    const float *pixels[MOST_PIXELS];
    om_skipping_outer call = {.a = pixels,
                              .b = task->result_grad + first * plan->conv.channels,
                              .b_stride = plan->conv.channels,
                              .rows = count,
                              .columns = task->filters,
                              .sums = task->sums,
                              .sum_step = taps * task->channels * width,
                              .adds = task->started,
                              .block = task->spare,
                              .list = &list};
    for (int64_t tap = 0; tap < taps; tap++) {
        find_pixels(task, tap, first, count, pixels);
        for (int64_t left = task->channels; left > 0; left -= call.depth) {
            call.depth = om_min(OM_SKIPPING_DEPTH, left);
            plan->conv.kernels->skipping->outer_products(&call, task->spare + block_floats(plan));
            call.sums += call.depth * width;
            for (int64_t i = 0; i < count; i++) {
                pixels[i] = pixels[i] ? pixels[i] + call.depth : NULL;
            }
        }
    }
    task->started = true;
}

bool om_filter_plan_skipping(om_filter_plan *plan) {
    const double cost_of_stores = 1.1;
    const om_conv_plan *conv = &plan->conv;
    plan->units = conv->images * conv->height * conv->width;
    plan->most_chunk = MOST_PIXELS;
    plan->slots = plan->pixels_per_unit = 1;
    plan->filter_unit = strip_filters(plan);
    plan->columns_per_channel = om_filter_taps(plan);
    plan->spare = block_floats(plan) + om_skipping_scratch_floats(MOST_PIXELS);
    plan->spare_per_channel = OM_BAND * om_filter_taps(plan);
    plan->depth_per_unit = om_unskipped_share(conv) * cost_of_stores;
    plan->cycles_per_vector = 6;
    plan->add_chunk = add_pixels;
    plan->store = store;
    return conv->kernels->skipping != NULL;
}
