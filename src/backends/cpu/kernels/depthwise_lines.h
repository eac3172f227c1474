/* Depthwise convolution by a small square window. A tile is a run of outputs along a line, for one
 * vector of channels: each input is loaded once for all the windows that hold it. */
#ifndef OM_BACKENDS_CPU_KERNELS_DEPTHWISE_LINES_H
#define OM_BACKENDS_CPU_KERNELS_DEPTHWISE_LINES_H

#include "backends/cpu/kernels/smooth.h"

/* It divides the usual sides, from 7 to 112, and leaves registers for a row of 7 weights. */
enum { RUN = OM_DEPTHWISE_RUN, WIDEST_WINDOW = 7 };

/* All but the stride between pixels are constants. A regular run has whole vectors and all its
 * outputs, and only as much padding as a window's reach. */
typedef struct run_kind {
    int size, stride;
    int64_t pixel_stride;
    bool regular;
    bool in_panel; /* The pixels are a panel apart, which is then a constant too. */
} run_kind;

typedef struct run_place {
    const float *input; /* At left, which may be padding, in the windows' first row inside. */
    const float *weights;
    int64_t rows;
    int64_t left, end; /* The run's first column, and how many there are from that on. */
    float *to;
} run_place;

INLINE void add_window_row(run_kind kind, const run_place *at, const float *line,
                           const float *weights, int64_t count, vec *sums) {
    const int span = (RUN - 1) * kind.stride + kind.size;
    vec taps[WIDEST_WINDOW];
    UNROLL for (int64_t s = 0; s < kind.size; s++) {
        taps[s] = vec_load(weights + s * PANEL);
    }
    UNROLL for (int j = 0; j < span; j++) {
        if (!kind.in_panel && j > 0) {
            line += kind.pixel_stride;
            OPAQUE(line);
        }
        if (((kind.regular && j >= kind.size / 2) || at->left >= -j) &&
            ((kind.regular && j < span - kind.size / 2) || j < at->end)) {
            vec pixel = load_up_to(line + (kind.in_panel ? j * kind.pixel_stride : 0), count);
            UNROLL for (int x = 0; x < RUN; x++) {
                int s = j - x * kind.stride;
                if (s >= 0 && s < kind.size) {
                    sums[x] = vec_fma(pixel, taps[s], sums[x]);
                }
            }
        }
    }
}

INLINE void store_run(om_activation activation, const vec *sums, float *to, int64_t stride) {
    UNROLL for (int x = 0; x < RUN; x++) {
        to += x ? stride : 0;
        OPAQUE(to);
        vec_store(to, activated(activation, sums[x]));
    }
}

static __attribute__((noinline)) void
store_ragged_run(const om_depthwise_lines *args, const float *sums, int64_t count, float *to) {
    for (int64_t x = 0; x < om_min(RUN, args->columns); x++) {
        store_up_to(to + x * args->target.stride,
                    activated(args->target.activation, vec_load(sums + x * LANES)), count);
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
        at->weights +
        (kind.in_panel ? channel : channel / PANEL * args->panel_stride + channel % PANEL);
    const float *line = at->input + channel;
    for (int64_t r = at->rows; r > 0; r--) {
        OPAQUE(r);
        OPAQUE(line);
        OPAQUE(weights);
        add_window_row(kind, at, line, weights, count, sums);
        weights += (int64_t)kind.size * PANEL;
        line += args->line_stride;
    }
    if (kind.regular) {
        WITH_CONSTANT(args->target.activation, store_run, sums, at->to + channel,
                      args->target.stride);
    } else {
        float whole[RUN * LANES];
        store_run(OM_ACTIVATION_NONE, sums, whole, LANES);
        store_ragged_run(args, whole, count, at->to + channel);
    }
}

/* A last run that would be short overlaps the one before. */
INLINE void sum_lines(run_kind kind, om_depthwise_lines args, int64_t first_channel,
                      int64_t end_channel) {
    int64_t last = om_max(0, args.columns - RUN);
    for (int64_t y = 0; y < args.lines; y++) {
        int64_t top = args.top + y * kind.stride;
        int64_t skipped = om_min(kind.size, om_max(0, -top));
        run_place at = {.rows = om_min(kind.size, args.height - top) - skipped,
                        .weights = args.weights + skipped * kind.size * PANEL};
        for (int64_t next = 0; next < args.columns; next += RUN) {
            int64_t x = om_min(next, last);
            at.left = args.left + x * kind.stride;
            at.end = args.width - at.left;
            at.input =
                args.input + (top + skipped) * args.line_stride + at.left * kind.pixel_stride;
            at.to = args.target.data + (y * args.columns + x) * args.target.stride;
            for (int64_t channel = first_channel; channel < end_channel; channel += LANES) {
                sum_run(kind, &args, &at, channel);
            }
        }
    }
}

INLINE int64_t regular_channels(int size, int stride, const om_depthwise_lines *args) {
    int64_t overhang = args->left + (args->columns - 1) * stride + size - args->width;
    bool regular = args->columns >= RUN && om_max(-args->left, overhang) <= size / 2;
    return regular ? args->channels / LANES * LANES : 0;
}

#define DEFINE_DEPTHWISE(size, stride)                                                             \
    static __attribute__((noinline)) void panel_##size##_by_##stride(                              \
        const om_depthwise_lines *args, int64_t whole) {                                           \
        sum_lines((run_kind){size, stride, PANEL, true, true}, *args, 0, whole);                   \
    }                                                                                              \
    static void depthwise_##size##_by_##stride(const om_depthwise_lines *args) {                   \
        int64_t whole = regular_channels(size, stride, args);                                      \
        if (whole && args->pixel_stride == PANEL) {                                                \
            panel_##size##_by_##stride(args, whole);                                               \
        } else if (whole) {                                                                        \
            sum_lines((run_kind){size, stride, args->pixel_stride, true, false}, *args, 0, whole); \
        }                                                                                          \
        if (whole < args->channels) {                                                              \
            sum_lines((run_kind){size, stride, args->pixel_stride, false, false}, *args, whole,    \
                      args->channels);                                                             \
        }                                                                                          \
        smooth_target(&args->target, args->lines * args->columns, args->channels);                 \
    }
DEFINE_DEPTHWISE(3, 1)
DEFINE_DEPTHWISE(3, 2)
DEFINE_DEPTHWISE(5, 1)
DEFINE_DEPTHWISE(5, 2)
DEFINE_DEPTHWISE(7, 1)

#endif
