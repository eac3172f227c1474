/* Depthwise convolution by a small square window. A tile is a run of outputs along a line, for one
 * vector of channels: each input is loaded once for all the windows that hold it. */
#ifndef OM_BACKENDS_CPU_KERNELS_DEPTHWISE_LINES_H
#define OM_BACKENDS_CPU_KERNELS_DEPTHWISE_LINES_H

#include "backends/cpu/kernels/common.h"

/* It divides the usual sides, from 7 to 112, and leaves registers for a row of 5 weights. */
enum { RUN = 7, WIDEST_WINDOW = 5 };

/* All but the stride between pixels are constants. A regular run has whole vectors and all its
 * outputs, and only as much padding as a window's reach. */
typedef struct run_kind {
    int size, stride;
    int64_t pixel_stride;
    bool regular;
} run_kind;

typedef struct run_place {
    int64_t offset, rows; /* Of the windows' rows that are inside the input. */
    const float *weights;
    int64_t first, end; /* The columns under the run that are inside. */
    float *to;
    int64_t outputs;
} run_place;

INLINE void add_window_row(run_kind kind, const run_place *at, const float *input, int64_t offset,
                           const float *weights, int64_t count, vec *sums) {
    const int span = (RUN - 1) * kind.stride + kind.size;
    vec taps[WIDEST_WINDOW];
    UNROLL for (int64_t s = 0; s < kind.size; s++) {
        taps[s] = vec_load(weights + s * PANEL);
    }
    UNROLL for (int j = 0; j < span; j++) {
        if (((kind.regular && j >= kind.size / 2) || j >= at->first) &&
            ((kind.regular && j < span - kind.size / 2) || j < at->end)) {
            vec pixel = load_up_to(input + (offset + j * kind.pixel_stride), count);
            UNROLL for (int x = 0; x < RUN; x++) {
                int s = j - x * kind.stride;
                if (s >= 0 && s < kind.size) {
                    sums[x] = vec_fma(pixel, taps[s], sums[x]);
                }
            }
        }
    }
}

INLINE void sum_run(run_kind kind, const om_depthwise_lines *args, const run_place *at,
                    int64_t channel) {
    int64_t count = kind.regular ? LANES : args->channels - channel;
    vec bias = args->target.bias ? load_up_to(args->target.bias + channel, count) : vec_splat(0);
    vec sums[RUN];
    UNROLL for (int x = 0; x < RUN; x++) {
        sums[x] = bias;
    }
    const float *weights =
        at->weights + (uint64_t)channel / PANEL * args->panel_stride + (uint64_t)channel % PANEL;
    int64_t offset = at->offset + channel;
    for (int64_t r = at->rows; r > 0; r--) {
        add_window_row(kind, at, args->input, offset, weights, count, sums);
        weights += (int64_t)kind.size * PANEL;
        offset += args->width * kind.pixel_stride;
        OPAQUE(offset);
    }
    ACTIVATE_EACH(args->target.activation, UNROLL for (int x = 0; x < RUN; x++), sums[x])
    float *to = at->to + channel;
    UNROLL for (int x = 0; x < RUN; x++) {
        if (kind.regular || x < at->outputs) {
            to += x ? args->target.stride : 0;
            OPAQUE(to);
            store_up_to(to, sums[x], count);
        }
    }
}

/* A last run that would be short overlaps the one before. */
INLINE void sum_lines(run_kind kind, om_depthwise_lines args, int64_t first_channel,
                      int64_t end_channel) {
    for (int64_t y = 0; y < args.lines; y++) {
        int64_t top = args.top + y * kind.stride;
        int64_t skipped = om_min(kind.size, om_max(0, -top));
        run_place at = {.rows = om_min(kind.size, args.height - top) - skipped,
                        .weights = args.weights + skipped * kind.size * PANEL,
                        .outputs = args.columns};
        for (int64_t next = 0; next < args.columns; next += RUN) {
            int64_t x = om_min(next, om_max(0, args.columns - RUN));
            int64_t left = args.left + x * kind.stride;
            at.offset = ((top + skipped) * args.width + left) * kind.pixel_stride;
            at.first = -left;
            at.end = args.width - left;
            at.to = args.target.data + (y * args.columns + x) * args.target.stride;
            for (int64_t channel = first_channel; channel < end_channel; channel += LANES) {
                sum_run(kind, &args, &at, channel);
            }
        }
    }
}

INLINE void depthwise_lines_of(int size, int stride, const om_depthwise_lines *args) {
    int64_t overhang = args->left + (args->columns - 1) * stride + size - args->width;
    bool regular = args->columns >= RUN && om_max(-args->left, overhang) <= size / 2;
    int64_t whole = regular ? args->channels / LANES * LANES : 0;
    if (whole && args->pixel_stride == PANEL) {
        sum_lines((run_kind){size, stride, PANEL, true}, *args, 0, whole);
    } else if (whole) {
        sum_lines((run_kind){size, stride, args->pixel_stride, true}, *args, 0, whole);
    }
    if (whole < args->channels) {
        sum_lines((run_kind){size, stride, args->pixel_stride, false}, *args, whole,
                  args->channels);
    }
}

#define DEFINE_DEPTHWISE(size, stride)                                                             \
    static void depthwise_##size##_by_##stride(const om_depthwise_lines *args) {                   \
        depthwise_lines_of(size, stride, args);                                                    \
    }
DEFINE_DEPTHWISE(3, 1)
DEFINE_DEPTHWISE(3, 2)
DEFINE_DEPTHWISE(5, 1)
DEFINE_DEPTHWISE(5, 2)

#endif
