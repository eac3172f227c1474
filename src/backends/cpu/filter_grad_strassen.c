/* The filter gradient of a 1x1 convolution with one level of Strassen's algorithm. The quarters of
 * each operand are its even and odd pixels by the halves of a block's channels. The seven products
 * are summed over all the pixels, and only then combined, so the result's additions cost nothing.
 *
 * Each channel of the lower half is added to one of the upper, and the larger would drown the
 * smaller in rounding error. So the upper is brought to the lower's magnitude by a power of two.
 * Magnitudes are known only as the pixels pass: when a pair drifts apart, the sums so far are
 * stored and new ones begin. */
#include "backends/cpu/filter_grad.h"
#include "backends/cpu/strassen_weights.h"

#include <string.h>

enum { MOST_PAIRS = 96, PRODUCTS = OM_STRASSEN_STAGES, SPARE_ROWS = 5 };
static const float most_imbalance = 16;

/* What is known of one operand's channels. */
typedef struct side {
    int64_t half;
    float *peaks;   /* The largest magnitudes so far. */
    float *ratios;  /* That the upper half is multiplied by. */
    float *undoing; /* The factors for the sums so far: 0 for a channel that has been all zeros. */
    float *zeros, *row;
} side;

static side side_of(const om_filter_task *task, bool input) {
    int64_t count = input ? task->channels : task->filters;
    float *at = task->spare + (input ? SPARE_ROWS * task->filters : 0);
    return (side){count / 2, at, at + count, at + 2 * count, at + 3 * count, at + 4 * count};
}

static void start_side(side of) {
    memset(of.peaks, 0, (size_t)(of.row - of.peaks) * sizeof(float));
    for (int64_t i = 0; i < of.half; i++) {
        of.ratios[i] = 1;
    }
}

static bool is_balanced(side of) {
    int apart = 0;
    for (int64_t i = 0; i < of.half; i++) {
        float lower = of.peaks[i];
        float upper = of.peaks[of.half + i] * of.ratios[i];
        apart |= (lower > 0) & (upper > 0) &
                 ((lower > most_imbalance * upper) | (upper > most_imbalance * lower));
    }
    return !apart;
}

static void balance(side of) {
    for (int64_t i = 0; i < of.half; i++) {
        bool live = of.peaks[i] > 0 && of.peaks[of.half + i] > 0;
        of.ratios[i] = live ? om_strassen_ratio(of.peaks[of.half + i], of.peaks[i]) : 1;
    }
}

static void note_undoing(side of) {
    for (int64_t i = 0; i < of.half; i++) {
        of.undoing[i] = (float)(of.peaks[i] != 0);
        of.undoing[of.half + i] = (float)(of.peaks[of.half + i] != 0) / of.ratios[i];
    }
}

static void store(om_filter_task *task) {
    static const float quarters[4][PRODUCTS] = {{1, 0, 0, 1, -1, 0, 1},
                                                {0, 0, 1, 0, 1, 0, 0},
                                                {0, 1, 0, 1, 0, 0, 0},
                                                {1, -1, 1, 0, 0, 1, 0}};
    const om_cpu_kernels *kernels = task->plan->conv.kernels;
    side filters = side_of(task, false);
    side channels = side_of(task, true);
    for (int64_t i = 0; i < task->filters; i++) {
        int64_t filter = i / 2 + i % 2 * filters.half;
        const float *sums[PRODUCTS];
        float factors[2][PRODUCTS];
        for (int m = 0; m < PRODUCTS; m++) {
            sums[m] = task->sums + i / 2 * task->at.sum_stride + m * task->at.slot_stride;
            factors[0][m] = quarters[i % 2 * 2][m] * filters.undoing[filter];
            factors[1][m] = quarters[i % 2 * 2 + 1][m] * filters.undoing[filter];
        }
        for (int upper = 0; upper < 2; upper++) {
            kernels->combine_rows(sums, factors[upper], channels.half,
                                  &(om_target){.data = channels.row + upper * channels.half});
        }
        float *to = task->block + filter * task->plan->channels;
        kernels->scale_row(channels.row, channels.undoing, task->channels,
                           &(om_target){.data = to, .residual = task->stored ? to : NULL});
    }
    task->stored = true;
    task->started = false;
}

static void pack(const om_filter_task *task, bool input, int64_t first, int64_t end) {
    const om_conv_plan *conv = &task->plan->conv;
    side of = side_of(task, input);
    const float *pixels[2 * MOST_PAIRS + 1];
    for (int64_t pixel = first; pixel < end;) {
        om_tile at = om_stretch_at(conv, pixel, end);
        const float *from =
            input ? om_pointwise_input(task, &at) : task->result_grad + pixel * conv->channels;
        int64_t step = input ? conv->input.x.stride * conv->input.channels : conv->channels;
        for (int64_t i = 0; i < at.width; i++) {
            pixels[pixel++ - first] = from + i * step;
        }
    }
    pixels[end - first] = of.zeros;
    conv->kernels->strassen_bands(
        &(om_strassen_bands){.rows = pixels,
                             .pairs = (end - first + 1) / 2,
                             .half = of.half,
                             .right = input,
                             .ratios = of.ratios,
                             .peaks = of.peaks,
                             .to = task->operands + (input ? task->at.input_bands : 0),
                             .band_stride = task->at.band_stride,
                             .product_stride = task->at.position_stride});
}

static void add_pairs(om_filter_task *task, int64_t first, int64_t count) {
    const om_conv_plan *conv = &task->plan->conv;
    int64_t pixels = conv->images * conv->height * conv->width;
    int64_t end = om_min(pixels, 2 * (first + count));
    bool fresh = first == task->begin;
    if (fresh && task->started) { /* A side pair's magnitudes are its own. */
        store(task);
    }
    for (int input = 0; input < 2; input++) {
        side of = side_of(task, input);
        if (fresh) {
            start_side(of);
        }
        pack(task, input, 2 * first, end);
        if (!is_balanced(of)) {
            if (task->started) {
                store(task);
            }
            balance(of);
            pack(task, input, 2 * first, end);
        }
    }
    note_undoing(side_of(task, false));
    note_undoing(side_of(task, true));
    om_filter_fetch_pixels(task, end, om_min(om_min(pixels, 2 * task->end), end + 2 * count));
    om_filter_multiply_alike(task, count);
}

bool om_filter_plan_strassen(om_filter_plan *plan) {
    const om_conv_plan *conv = &plan->conv;
    plan->units = om_ceil_div(conv->images * conv->height * conv->width, 2);
    plan->most_chunk = MOST_PAIRS;
    plan->positions = plan->slots = PRODUCTS;
    plan->folds = plan->pixels_per_unit = 2;
    plan->spare_per_filter = plan->spare_per_channel = SPARE_ROWS;
    plan->depth_per_unit = PRODUCTS;
    plan->cycles_per_vector = 5;
    plan->add_chunk = add_pairs;
    plan->store = store;
    return om_filter_is_pointwise(conv) &&
           (plan->filters | plan->channels) % (plan->folds * OM_BAND) == 0;
}
