/* A product for layers that are shallow or have few columns, where gemm.h's many options and its
 * whole panels would cost as much as the arithmetic. */
#ifndef OM_BACKENDS_CPU_KERNELS_NARROW_H
#define OM_BACKENDS_CPU_KERNELS_NARROW_H

#include "backends/cpu/kernels/common.h"

/* A tile of one vector more than a panel has fewer rows, to fit the registers. */
enum { WIDEST_TILE = TILE_VECTORS + 1, WIDEST_TILE_ROWS = 4, NARROW_UNROLL = 8 };
enum { NARROW_FETCHES = PANEL >= 64 ? 4 : 2 };

typedef struct narrow_tile {
    vec sum[OM_TILE_ROWS][WIDEST_TILE];
    const float *a[OM_TILE_ROWS], *b;
} narrow_tile;

#define FOR_NARROW(r, v)                                                                           \
    UNROLL for (int64_t r = 0; (r) < rows; (r)++) UNROLL for (int64_t v = 0; (v) < vectors; (v)++)

INLINE void narrow_step(narrow_tile *t, int rows, int vectors, int64_t offset, int64_t k) {
    vec weights[WIDEST_TILE];
    UNROLL for (int64_t v = 0; v < vectors; v++) {
        weights[v] = vec_load(t->b + (k * vectors + v) * LANES);
    }
    FOR_NARROW(r, v) {
        t->sum[r][v] = vec_accumulate(t->sum[r][v], (t->a[r] + offset)[k], weights[v]);
    }
}

INLINE void narrow_advance(narrow_tile *t, int rows, int vectors, int64_t depth) {
    UNROLL for (int r = 0; r < rows; r++) {
        OPAQUE(t->a[r]);
    }
    t->b += depth * vectors * LANES;
    OPAQUE(t->b);
}

INLINE void narrow_multiply(narrow_tile *t, int rows, int vectors, const om_narrow_product *args,
                            int64_t row, om_walk *next) {
    t->b = args->b;
    t->a[0] = args->a + row * args->a_stride + (args->offsets ? 0 : args->depth);
    UNROLL for (int r = 1; r < rows; r++) {
        t->a[r] = t->a[r - 1] + args->a_stride;
    }
    if (args->offsets) {
        for (const int64_t *at = args->offsets, *end = at + args->depth; at < end; at++) {
            narrow_step(t, rows, vectors, *at, 0);
            narrow_advance(t, rows, vectors, 1);
        }
        return;
    }
    int64_t offset = -args->depth;
    for (; offset & (NARROW_UNROLL - 1); offset++) {
        narrow_step(t, rows, vectors, offset, 0);
        narrow_advance(t, rows, vectors, 1);
    }
    for (; offset; offset += NARROW_UNROLL) {
        UNROLL for (int k = 0; k < NARROW_UNROLL; k++) {
            if (k % (NARROW_UNROLL / NARROW_FETCHES) == 0) {
                fetch(next);
            }
            narrow_step(t, rows, vectors, offset, k);
        }
        narrow_advance(t, rows, vectors, NARROW_UNROLL);
        OPAQUE(offset);
    }
}

/* last is the floats in a row's last vector. */
INLINE void narrow_tile_at(int rows, int vectors, int64_t last, const om_narrow_product *args,
                           const vec *bias, int64_t row, om_walk *next) {
    narrow_tile t;
    int64_t stride = args->target.stride;
    FOR_NARROW(r, v) {
        t.sum[r][v] = bias[v];
    }
    narrow_multiply(&t, rows, vectors, args, row, next);
    if (args->target.residual) {
        const float *from = args->target.residual + row * stride;
        UNROLL for (int r = 0; r < rows; r++) {
            from += r ? stride : 0;
            OPAQUE(from);
            UNROLL for (int64_t v = 0; v < vectors; v++) {
                t.sum[r][v] += load_up_to(from + v * LANES, v < vectors - 1 ? LANES : last);
            }
        }
    }
    ACTIVATE_EACH(args->target.activation, FOR_NARROW(r, v), t.sum[r][v])
    float *to = args->target.data + row * stride;
    UNROLL for (int r = 0; r < rows; r++) {
        to += r ? stride : 0;
        OPAQUE(to);
        UNROLL for (int64_t v = 0; v < vectors; v++) {
            store_up_to(to + v * LANES, t.sum[r][v], v < vectors - 1 ? LANES : last);
        }
    }
}

/* Rows are shared evenly among tall and shorter tiles where they can be. */
INLINE void narrow_rows(int tall, int vectors, const om_narrow_product *args) {
    int64_t last = args->columns - (int64_t)(vectors - 1) * LANES;
    vec bias[WIDEST_TILE];
    UNROLL for (int64_t v = 0; v < vectors; v++) {
        bias[v] = args->target.bias
                      ? load_up_to(args->target.bias + v * LANES, args->columns - v * LANES)
                      : vec_splat(0);
    }
    int64_t tiles = om_ceil_div(args->rows, tall);
    int64_t shorter = tiles * tall - args->rows;
    int64_t fetches = tiles * om_max(1, args->depth / NARROW_UNROLL) * NARROW_FETCHES;
    int64_t step = om_ceil_div(args->next_floats * (int64_t)sizeof(float), fetches);
    om_walk next = {(uintptr_t)args->next, (uintptr_t)om_min(step, OM_CACHE_LINE)};
    int64_t row = 0;
    int64_t in_tall = shorter <= tiles ? (tiles - shorter) * tall : args->rows / tall * tall;
    for (; row < in_tall; row += tall) {
        OPAQUE(row);
        narrow_tile_at(tall, vectors, last, args, bias, row, &next);
    }
    for (; row + tall - 1 <= args->rows; row += tall - 1) {
        OPAQUE(row);
        narrow_tile_at(tall - 1, vectors, last, args, bias, row, &next);
    }
    for (; row < args->rows; row++) {
        narrow_tile_at(1, vectors, last, args, bias, row, &next);
    }
}

/* Widths past the instruction set's widest compile to nothing. */
#define DEFINE_NARROW(vectors)                                                                     \
    static __attribute__((noinline)) void narrow_##vectors(const om_narrow_product *args) {        \
        if ((vectors) <= WIDEST_TILE) {                                                            \
            narrow_rows((vectors) == WIDEST_TILE ? WIDEST_TILE_ROWS : OM_TILE_ROWS, vectors,       \
                        args);                                                                     \
        }                                                                                          \
    }
DEFINE_NARROW(1)
DEFINE_NARROW(2)
DEFINE_NARROW(3)
DEFINE_NARROW(4)
DEFINE_NARROW(5)

static void narrow_product(const om_narrow_product *args) {
    static void (*const of_vectors[])(const om_narrow_product *) = {narrow_1, narrow_2, narrow_3,
                                                                    narrow_4, narrow_5};
    of_vectors[(args->columns - 1) / LANES](args);
}

#endif
