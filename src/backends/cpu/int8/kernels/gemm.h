/* The matrix products of bytes and of 16-bit words. */
#ifndef OM_BACKENDS_CPU_INT8_KERNELS_GEMM_H
#define OM_BACKENDS_CPU_INT8_KERNELS_GEMM_H

#include "backends/cpu/int8/kernels/finish.h"

typedef enum product_kind { OF_BYTES, BY_PAIRS, OF_WORDS } product_kind;

#ifndef PAIR_CYCLES /* Where the product of bytes is always exact, nothing takes pairs. */
#define PAIR_CYCLES 0
#define dot_pairs dot_bytes
#endif

/* The next panel is fetched while this one's tiles run. The address may be past the memory. */
typedef struct walk {
    uintptr_t address, step;
} walk;

enum { STEP_BYTES = DOT_BYTES * PANEL, FETCHES = (STEP_BYTES + 127) / 128 };

INLINE uintptr_t walk_step(int64_t rows, int64_t panel_bytes, int64_t depth) {
    int64_t step =
        om_ceil_div(panel_bytes, depth / DOT_BYTES * FETCHES * om_ceil_div(rows, TILE_ROWS));
    return (uintptr_t)om_min(step, 64);
}

INLINE void dot(product_kind kind, ivec *sums, int vectors, const uint8_t *a, const int8_t *b) {
    if (kind == OF_WORDS) {
        dot_words(sums, vectors, a, b);
    } else if (kind == OF_BYTES) {
        dot_bytes(sums, vectors, a, b);
    } else {
        dot_pairs(sums, vectors, a, b);
    }
}

INLINE void add_spare_rows(ivec *sums, int rows, int vectors, const om_qgemm *args,
                           const uint8_t *a, const int8_t *b, int64_t column) {
    const om_spare_rows *spare = (const void *)(b - column % PANEL * 4 + args->spare_offset);
    b += args->depth * PANEL;
    for (int32_t i = 0; i < spare->count; i++, b += (int64_t)4 * PANEL) {
        const uint8_t *quad = a + spare->offsets[i];
        UNROLL for (int64_t r = 0; r < rows; r++) {
            dot_pairs(sums + r * vectors, vectors, quad + r * args->a_stride, b);
        }
    }
}

/* Adds to sums [rows, vectors]. Each row's pointer stays at its end, and one offset walks them. */
INLINE void multiply_tile(ivec *sums, int rows, int vectors, product_kind kind, const uint8_t *a,
                          int64_t a_stride, const int8_t *b, int64_t depth, walk *ahead) {
    const uint8_t *ends[TILE_ROWS];
    UNROLL for (int r = 0; r < rows; r++) {
        ends[r] = r ? ends[r - 1] + a_stride : a + depth;
        OPAQUE(ends[r]);
    }
    int64_t offset = -depth;
    do {
        UNROLL for (int i = 0; i < FETCHES; i++) {
            // NOLINTNEXTLINE(performance-no-int-to-ptr)
            __builtin_prefetch((const void *)ahead->address, 0, 2);
            ahead->address += ahead->step;
        }
        UNROLL for (int64_t k = 0; k < DOT_BYTES; k += kind == OF_BYTES ? DOT_BYTES : 4) {
            UNROLL for (int64_t r = 0; r < rows; r++) {
                dot(kind, sums + r * vectors, vectors, ends[r] + offset + k, b + k * PANEL);
            }
        }
        b += STEP_BYTES;
        OPAQUE(b);
        OPAQUE(ahead->address);
        OPAQUE(offset);
        offset += DOT_BYTES;
    } while (offset);
}

INLINE void product_tile(int rows, int vectors, product_kind kind, const om_qgemm *args,
                         const int8_t *b, int64_t row, int64_t column, walk *ahead) {
    ivec sums[TILE_ROWS * TILE_VECTORS];
    UNROLL for (int64_t i = 0; i < (int64_t)rows * vectors; i++) {
        sums[i] = ivec_load(args->target.start + column + i % vectors * LANES);
    }
    multiply_tile(sums, rows, vectors, kind, args->a + row * args->a_stride, args->a_stride, b,
                  args->depth, ahead);
    if (kind == BY_PAIRS) {
        add_spare_rows(sums, rows, vectors, args, args->a + row * args->a_stride, b, column);
    }
    fvec floats[TILE_ROWS * TILE_VECTORS];
    UNROLL for (int i = 0; i < rows * vectors; i++) {
        floats[i] = ivec_to_floats(sums[i]);
    }
    finish(&args->target, row, column, floats, rows, vectors, rows, args->columns - column);
}

INLINE void product_columns(int vectors, product_kind kind, const om_qgemm *args, const int8_t *b,
                            int64_t column, walk ahead) {
    int64_t row = 0;
    for (; row + TILE_ROWS <= args->rows; row += TILE_ROWS) {
        OPAQUE(args); /* Or its fields are kept in registers that the tile needs. */
        product_tile(TILE_ROWS, vectors, kind, args, b, row, column, &ahead);
    }
    for (; row < args->rows; row++) {
        product_tile(1, vectors, kind, args, b, row, column, &ahead);
    }
}

/* A last panel that is not full takes narrower tiles. */
INLINE void product(product_kind kind, const om_qgemm *args) {
    walk ahead = {.step = walk_step(args->rows, args->panel_bytes, args->depth)};
    for (int64_t column = 0; column < args->columns;) {
        const int8_t *panel = args->b + column / PANEL * args->panel_bytes;
        const int8_t *b = panel + column % PANEL * 4;
        int64_t left = args->columns - column;
        ahead.address = (uintptr_t)(left > PANEL ? panel + args->panel_bytes : args->next_b);
        if (left > PANEL - LANES) {
            product_columns(TILE_VECTORS, kind, args, b, column, ahead);
            column += PANEL;
        } else if (TILE_VECTORS > 2 && left > LANES) {
            product_columns(2, kind, args, b, column, ahead);
            column += (int64_t)2 * LANES;
        } else {
            product_columns(1, kind, args, b, column, ahead);
            column += LANES;
        }
    }
}

static void byte_product(const om_qgemm *args) {
    product(OF_BYTES, args);
}

static void pair_product(const om_qgemm *args) {
    product(BY_PAIRS, args);
}

static void word_product(const om_qgemm *args) {
    product(OF_WORDS, args);
}

static void widen(int16_t *to, const uint8_t *from, int64_t count) {
    int64_t i = 0;
    for (; i + WORDS <= count; i += WORDS) {
        svec_store(to + i, svec_load_bytes(from + i));
    }
    for (; i < count; i++) {
        to[i] = from[i];
    }
}

#endif
