/* The matrix product that does nearly all the arithmetic. */
#ifndef OM_BACKENDS_CPU_KERNELS_GEMM_H
#define OM_BACKENDS_CPU_KERNELS_GEMM_H

#include "backends/cpu/kernels/smooth.h"

/* Enough prefetches for a few tiles to fetch a whole panel. */
enum { DEPTH_UNROLL = OM_FETCH_DEPTH, WEIGHT_FETCHES = PANEL >= 64 ? 8 : 3 };

#ifndef LOOKAHEAD_FETCHES /* The bf16 products take more. */
#define LOOKAHEAD_FETCHES 1
#endif

typedef struct tile {
    vec sum[OM_TILE_ROWS][TILE_VECTORS];
} tile;

#define FOR_TILE(rows, r, v)                                                                       \
    UNROLL for (int64_t r = 0; (r) < (rows); (r)++)                                                \
        UNROLL for (int64_t v = 0; (v) < TILE_VECTORS; (v)++)

typedef struct walks {
    uintptr_t weights;
    int64_t weights_until; /* A tile fetches its share of them before its offset reaches this. */
    om_walk other;
} walks;

/* The rows' pointers stay at their ends, and one offset, which counts up to zero, walks them all.
 */
typedef struct operands {
    const float *a[OM_TILE_ROWS], *b;
    int64_t offset;
} operands;

INLINE void add_outer_product(tile *t, int rows, const operands *at, int64_t k) {
    vec weights[TILE_VECTORS];
    UNROLL for (int64_t v = 0; v < TILE_VECTORS; v++) {
        weights[v] = vec_load(at->b + k * PANEL + v * LANES);
    }
    UNROLL for (int r = 0; r < rows; r++) {
        float value = (at->a[r] + at->offset)[k];
        UNROLL for (int v = 0; v < TILE_VECTORS; v++) {
            t->sum[r][v] = vec_accumulate(t->sum[r][v], value, weights[v]);
        }
    }
}

INLINE void advance(operands *at, int rows, int64_t depth) {
    UNROLL for (int r = 0; r < rows; r++) {
        OPAQUE(at->a[r]);
    }
    at->b += depth * PANEL;
    OPAQUE(at->b);
    OPAQUE(at->offset);
    at->offset += depth;
}

INLINE operands operands_of(int rows, const om_gemm *args, int64_t row) {
    operands at = {{args->a + row * args->a_stride + args->depth}, args->b, -args->depth};
    UNROLL for (int r = 1; r < rows; r++) {
        at.a[r] = at.a[r - 1] + args->a_stride;
    }
    return at;
}

INLINE void multiply_tile(tile *t, int rows, const om_gemm *args, int64_t row, walks *ahead) {
    operands at = operands_of(rows, args, row);
    FOR_TILE(rows, r, v) {
        t->sum[r][v] = vec_splat(0);
    }
    while (at.offset & (DEPTH_UNROLL - 1)) {
        add_outer_product(t, rows, &at, 0);
        advance(&at, rows, 1);
    }
    while (at.offset) {
        if (at.offset < ahead->weights_until) {
            fetch_lines(&ahead->weights, WEIGHT_FETCHES);
        }
        UNROLL for (int k = 0; k < DEPTH_UNROLL; k++) {
            if (k % (DEPTH_UNROLL / LOOKAHEAD_FETCHES) == 1) {
                fetch_span(&ahead->other);
            }
            add_outer_product(t, rows, &at, k);
        }
        advance(&at, rows, DEPTH_UNROLL);
    }
}

static __attribute__((noinline)) void store_edge(const om_gemm *args, int64_t row, int64_t rows,
                                                 const float *sums) {
    for (int64_t r = 0; r < om_min(rows, args->stored_rows - row); r++) {
        for (int64_t c = 0; c < om_min(PANEL, args->stored_columns); c += LANES) {
            finish(&args->target, (row + r) * args->target.stride, c,
                   vec_load(sums + r * PANEL + c), args->stored_columns - c);
        }
    }
}

INLINE void add_rows(tile *t, int rows, const float *from, int64_t stride) {
    UNROLL for (int r = 0; r < rows; r++) {
        from += r ? stride : 0;
        OPAQUE(from);
        UNROLL for (int64_t v = 0; v < TILE_VECTORS; v++) {
            t->sum[r][v] += vec_load(from + v * LANES);
        }
    }
}

INLINE void store_rows(om_activation activation, const tile *t, int rows, float *to,
                       int64_t stride) {
    UNROLL for (int r = 0; r < rows; r++) {
        to += r ? stride : 0;
        OPAQUE(to);
        UNROLL for (int64_t v = 0; v < TILE_VECTORS; v++) {
            vec_store(to + v * LANES, activated(activation, t->sum[r][v]));
        }
    }
}

INLINE void store_tile(tile *t, int rows, const om_target *target, int64_t row) {
    int64_t stride = target->stride;
    if (target->bias) {
        add_rows(t, rows, target->bias, 0);
    }
    if (target->residual) {
        add_rows(t, rows, target->residual + row * stride, stride);
    }
    float *to = target->data + row * stride;
    if (!is_usually_plain(target->activation)) {
        WITH_CONSTANT(target->activation, store_rows, t, rows, to, stride);
        return;
    }
    if (target->activation) {
        FOR_TILE(rows, r, v) {
            t->sum[r][v] = vec_relu(t->sum[r][v]);
        }
    }
    store_rows(OM_ACTIVATION_NONE, t, rows, to, stride);
}

INLINE void prefetch_target(int rows, const om_target *target, int64_t row) {
    const float *at = (target->residual ? target->residual : target->data) + row * target->stride;
    UNROLL for (int r = 0; r < rows; r++) {
        at += r ? target->stride : 0;
        OPAQUE(at);
        UNROLL for (int c = 0; c < PANEL; c += OM_LINE_FLOATS) {
            __builtin_prefetch(at + c);
        }
    }
}

INLINE void prefetch_tile(int rows, const om_gemm *args, int64_t row) {
    if (args->target.stride != PANEL && row + rows <= args->stored_rows) {
        prefetch_target(rows, &args->target, row);
    }
}

INLINE void finish_tile(tile *t, int rows, const om_gemm *args, int64_t row) {
    if (args->running) {
        float *running = args->running + row * PANEL;
        FOR_TILE(rows, r, v) {
            float *at = running + r * PANEL + v * LANES;
            vec_store(at, vec_load(at) + t->sum[r][v]);
        }
    }
    if (args->partial) {
        const float *partial = args->partial + row * PANEL;
        FOR_TILE(rows, r, v) {
            t->sum[r][v] += vec_load(partial + r * PANEL + v * LANES);
        }
    }
    if (args->scale) {
        FOR_TILE(rows, r, v) {
            t->sum[r][v] *= vec_load(args->scale + v * LANES);
        }
    }
    if (args->stored_columns >= PANEL && row + rows <= args->stored_rows) {
        store_tile(t, rows, &args->target, row);
    } else {
        float sums[OM_TILE_ROWS * PANEL];
        FOR_TILE(rows, r, v) {
            vec_store(sums + r * PANEL + v * LANES, t->sum[r][v]);
        }
        store_edge(args, row, rows, sums);
    }
}

INLINE void gemm_tile(int rows, const om_gemm *args, int64_t row, walks *ahead) {
    prefetch_tile(rows, args, row);
    tile t;
    multiply_tile(&t, rows, args, row, ahead);
    finish_tile(&t, rows, args, row);
}

typedef void tiles_fn(const om_gemm *args, int64_t row, int64_t end, walks *ahead);

#define DEFINE_TILES(kind, rows)                                                                   \
    static void kind##_tiles_##rows(const om_gemm *args, int64_t row, int64_t end, walks *ahead) { \
        walks walk = *ahead;                                                                       \
        for (; row < end; row += (rows)) {                                                         \
            OPAQUE(row);                                                                           \
            kind##_tile(rows, args, row, &walk);                                                   \
            follow(args->lookahead, &walk.other);                                                  \
        }                                                                                          \
        *ahead = walk;                                                                             \
    }
DEFINE_TILES(gemm, 1)
DEFINE_TILES(gemm, 2)
DEFINE_TILES(gemm, 3)
DEFINE_TILES(gemm, 4)
DEFINE_TILES(gemm, 5)
DEFINE_TILES(gemm, 6)

static void next_panel(om_gemm *args) {
    args->a += args->a_steps ? *args->a_steps++ : 0;
    args->b += args->b_step;
    args->scale = args->scale ? args->scale + args->b_step : NULL;
    args->notes = args->notes ? args->notes + args->b_step : NULL;
    args->partial = args->partial ? args->partial + args->partial_step : NULL;
    args->running = args->running ? args->running + args->partial_step : NULL;
    args->target = om_target_at(&args->target, 0, args->target_step);
    args->stored_columns -= PANEL;
}

/* Rows are shared evenly among tiles: 49 rows are 6 and 5 at a time, never a slow last 1. */
INLINE void multiply_panels(const om_gemm *given, tiles_fn *const *tiles_of, int64_t most_rows) {
    om_gemm args = *given;
    int64_t tiles = om_ceil_div(args.rows, most_rows);
    int64_t low = args.rows / tiles;
    int64_t in_taller = args.rows % tiles * (low + 1);
    int64_t rounds = args.depth / DEPTH_UNROLL;
    int64_t fetching = om_ceil_div(args.depth * PANEL, tiles * WEIGHT_FETCHES * OM_LINE_FLOATS);
    walks ahead = {.weights_until = (fetching - rounds) * DEPTH_UNROLL,
                   .other = args.lookahead->walk};
    for (int64_t left = args.panels - 1; left >= 0; left--) {
        ahead.weights = (uintptr_t)(left ? args.b + args.b_step : args.next_b);
        for (uintptr_t i = 0; args.notes && left && i * OM_LINE_FLOATS < PANEL; i++) {
            prefetch_lines_on(args.notes + args.b_step, i);
        }
        if (in_taller) {
            tiles_of[low + 1](&args, 0, in_taller, &ahead);
        }
        tiles_of[low](&args, in_taller, args.rows, &ahead);
        smooth_target(&args.target, args.stored_rows, om_min(PANEL, args.stored_columns));
        if (left) {
            next_panel(&args);
        }
    }
    args.lookahead->walk = ahead.other;
}

static void gemm(const om_gemm *args) {
    static tiles_fn *const tiles_of[] = {NULL,         gemm_tiles_1, gemm_tiles_2, gemm_tiles_3,
                                         gemm_tiles_4, gemm_tiles_5, gemm_tiles_6};
    multiply_panels(args, tiles_of, OM_TILE_ROWS);
}

#endif
