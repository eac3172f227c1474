/* A product for layers that are shallow or have few columns, where gemm.h's many options and its
 * whole panels would cost as much as the arithmetic. */
#ifndef OM_BACKENDS_CPU_KERNELS_NARROW_H
#define OM_BACKENDS_CPU_KERNELS_NARROW_H

#include "backends/cpu/kernels/smooth.h"

/* A tile of one vector more than a panel has fewer rows, to fit the registers. */
enum { WIDEST_TILE = TILE_VECTORS + 1, WIDEST_TILE_ROWS = 4, NARROW_UNROLL = 8 };
enum { NARROW_FETCHES = PANEL >= 64 ? 4 : 2 };

/* Two pointers and two offsets reach six rows. */
enum { ROWS_A_POINTER = 3 };

typedef struct narrow_tile {
    vec sum[OM_TILE_ROWS][WIDEST_TILE];
    const float *a[OM_TILE_ROWS / ROWS_A_POINTER], *b;
    int64_t apart[ROWS_A_POINTER]; /* From a pointer to each of its rows, in bytes. */
} narrow_tile;

/* What changes from tile to tile. */
typedef struct narrow_place {
    const float *a;
    int64_t offset; /* In the target. */
    uintptr_t next, next_end;
} narrow_place;

#define FOR_NARROW(r, v)                                                                           \
    UNROLL for (int64_t r = 0; (r) < rows; (r)++) UNROLL for (int64_t v = 0; (v) < vectors; (v)++)

INLINE void narrow_step(narrow_tile *t, int rows, int vectors, int64_t k) {
    vec weights[WIDEST_TILE];
    UNROLL for (int64_t v = 0; v < vectors; v++) {
        weights[v] = vec_load(t->b + (k * vectors + v) * LANES);
    }
    FOR_NARROW(r, v) {
        const char *row = (const char *)t->a[r / ROWS_A_POINTER] + t->apart[r % ROWS_A_POINTER];
        t->sum[r][v] = vec_accumulate(t->sum[r][v], ((const float *)row)[k], weights[v]);
    }
}

INLINE void narrow_advance(narrow_tile *t, int rows, int vectors, int64_t in_a, int64_t depth) {
    UNROLL for (int r = 0; r < rows; r += ROWS_A_POINTER) {
        t->a[r / ROWS_A_POINTER] += in_a;
        OPAQUE(t->a[r / ROWS_A_POINTER]);
    }
    OPAQUE(t->apart[1]);
    OPAQUE(t->apart[2]);
    t->b += depth * vectors * LANES;
    OPAQUE(t->b);
}

INLINE void narrow_multiply(narrow_tile *t, int rows, int vectors, const om_narrow_product *args,
                            narrow_place *at) {
    t->b = args->b;
    UNROLL for (int r = 0; r < ROWS_A_POINTER; r++) {
        t->apart[r] = r * args->a_stride * (int64_t)sizeof(float);
    }
    UNROLL for (int r = 0; r < rows; r += ROWS_A_POINTER) {
        t->a[r / ROWS_A_POINTER] = at->a + r * args->a_stride;
    }
    const float *end = t->b + args->depth * vectors * LANES;
    if (__builtin_expect(args->hops || args->depth % NARROW_UNROLL, 0)) {
        for (const int64_t *hop = args->hops; t->b < end;) {
            narrow_step(t, rows, vectors, 0);
            narrow_advance(t, rows, vectors, hop ? *hop++ : 1, 1);
        }
        return;
    }
    do {
        if (at->next < at->next_end) {
            fetch_lines(&at->next, NARROW_FETCHES);
        }
        UNROLL for (int k = 0; k < NARROW_UNROLL; k++) {
            narrow_step(t, rows, vectors, k);
        }
        narrow_advance(t, rows, vectors, NARROW_UNROLL, NARROW_UNROLL);
    } while (t->b < end);
}

INLINE void narrow_store(om_activation activation, const narrow_tile *t, int rows, int vectors,
                         float *to, int64_t stride) {
    UNROLL for (int r = 0; r < rows; r++) {
        to += r ? stride : 0;
        OPAQUE(to);
        UNROLL for (int64_t v = 0; v < vectors; v++) {
            vec_store(to + v * LANES, activated(activation, t->sum[r][v]));
        }
    }
}

INLINE void narrow_tiles(int rows, int vectors, const om_narrow_product *given, int64_t count,
                         narrow_place *place) {
    static const float no_bias[WIDEST_TILE * LANES];
    const om_narrow_product args = *given; /* Copies, which the stores cannot alias. */
    narrow_place at = *place;
    const float *bias = args.target.bias ? args.target.bias : no_bias;
    for (; count > 0; count--) {
        narrow_tile t;
        OPAQUE(bias);
        FOR_NARROW(r, v) {
            t.sum[r][v] = vec_load(bias + v * LANES);
        }
        narrow_multiply(&t, rows, vectors, &args, &at);
        if (args.target.residual) {
            const float *from = args.target.residual + at.offset;
            UNROLL for (int r = 0; r < rows; r++) {
                from += r ? args.target.stride : 0;
                OPAQUE(from);
                UNROLL for (int64_t v = 0; v < vectors; v++) {
                    t.sum[r][v] += vec_load(from + v * LANES);
                }
            }
        }
        WITH_CONSTANT(args.target.activation, narrow_store, &t, rows, vectors,
                      args.target.data + at.offset, args.target.stride);
        at.a += rows * args.a_stride;
        at.offset += rows * args.target.stride;
        OPAQUE(at.offset);
    }
    *place = at;
}

typedef void narrow_tiles_fn(const om_narrow_product *args, int64_t count, narrow_place *place);

INLINE int tall_rows(int64_t vectors) {
    return vectors == WIDEST_TILE ? WIDEST_TILE_ROWS : OM_TILE_ROWS;
}

/* Widths past the instruction set's widest compile to nothing. */
#define DEFINE_NARROW_TILES(name, rows, vectors)                                                   \
    static void name##_##vectors(const om_narrow_product *args, int64_t count, narrow_place *at) { \
        if ((vectors) <= WIDEST_TILE) {                                                            \
            narrow_tiles(rows, vectors, args, count, at);                                          \
        }                                                                                          \
    }
#define DEFINE_NARROW(vectors)                                                                     \
    DEFINE_NARROW_TILES(tall, tall_rows(vectors), vectors)                                         \
    DEFINE_NARROW_TILES(shorter, tall_rows(vectors) - 1, vectors)                                  \
    DEFINE_NARROW_TILES(single, 1, vectors)
DEFINE_NARROW(1)
DEFINE_NARROW(2)
DEFINE_NARROW(3)
DEFINE_NARROW(4)
DEFINE_NARROW(5)

/* Rows are shared evenly among tall and shorter tiles where they can be. */
static void whole_vectors(const om_narrow_product *args) {
    static narrow_tiles_fn *const of_vectors[][3] = {{tall_1, shorter_1, single_1},
                                                     {tall_2, shorter_2, single_2},
                                                     {tall_3, shorter_3, single_3},
                                                     {tall_4, shorter_4, single_4},
                                                     {tall_5, shorter_5, single_5}};
    int64_t vectors = om_ceil_div(args->columns, LANES);
    narrow_tiles_fn *const *tiles_of = of_vectors[vectors - 1];
    int64_t tall = tall_rows(vectors);
    int64_t tiles = om_ceil_div(args->rows, tall);
    int64_t shorter = tiles * tall - args->rows;
    uintptr_t next = (uintptr_t)args->next;
    narrow_place at = {args->a, 0, next, next + (uintptr_t)args->next_floats * sizeof(float)};
    if (shorter > tiles) {
        tiles_of[0](args, tiles - 1, &at);
        tiles_of[2](args, tall - shorter, &at);
        return;
    }
    tiles_of[0](args, tiles - shorter, &at);
    if (shorter) {
        tiles_of[1](args, shorter, &at);
    }
}

/* Columns that end within a vector pass through a buffer. */
static void ragged_columns(const om_narrow_product *args) {
    enum { ROWS = 2 * OM_TILE_ROWS, STRIDE = WIDEST_TILE * LANES };
    float sums[ROWS * STRIDE];
    om_narrow_product some = *args;
    some.target = (om_target){.data = sums, .stride = STRIDE};
    for (int64_t row = 0; row < args->rows; row += ROWS) {
        some.a = args->a + row * args->a_stride;
        some.rows = om_min(ROWS, args->rows - row);
        whole_vectors(&some);
        for (int64_t r = 0; r < some.rows; r++) {
            for (int64_t c = 0; c < args->columns; c += LANES) {
                finish(&args->target, (row + r) * args->target.stride, c,
                       vec_load(sums + r * STRIDE + c), args->columns - c);
            }
        }
    }
}

static void narrow_product(const om_narrow_product *args) {
    (args->columns % LANES ? ragged_columns : whole_vectors)(args);
    smooth_target(&args->target, args->rows, args->columns);
}

#endif
