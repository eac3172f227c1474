/* The matrix products of bytes and of 16-bit words. */
#ifndef OM_BACKENDS_CPU_INT8_KERNELS_GEMM_H
#define OM_BACKENDS_CPU_INT8_KERNELS_GEMM_H

#include "backends/cpu/int8/kernels/finish.h"
#include "core/memory.h"

typedef enum product_kind { OF_BYTES, BY_PAIRS, OF_WORDS } product_kind;

#ifndef PAIR_CYCLES /* Where the product of bytes is always exact, nothing takes pairs. */
#define PAIR_CYCLES 0
#define dot_pairs dot_bytes
#endif

/* The next panel is fetched while this one's tiles run, each taking its share in its first steps. A
 * prefetch in every step would cost a twentieth of the speed. The address may be past the memory.
 */
typedef struct walk {
    uintptr_t address;
    int64_t depth; /* Of a tile, with prefetches. */
} walk;

enum { STEP_BYTES = DOT_BYTES * PANEL, FETCHES = (STEP_BYTES + 127) / 128 };

INLINE int64_t walk_depth(int64_t rows, int64_t panel_bytes, int64_t depth) {
    int64_t per_step = om_ceil_div(rows, TILE_ROWS) * FETCHES * OM_CACHE_LINE;
    return om_min(depth, om_ceil_div(panel_bytes, per_step) * DOT_BYTES);
}

INLINE void dot(product_kind kind, ivec *sums, int vectors, const uint8_t *a, const int8_t *b) {
    if (kind == OF_WORDS) {
        dot_words(sums, vectors, a, b);
    } else if (kind == OF_BYTES) { // NOLINT(bugprone-branch-clone): alike with VNNI.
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

INLINE void multiply_step(ivec *sums, int rows, int vectors, product_kind kind,
                          const uint8_t *const *ends, int64_t *offset, const int8_t **b) {
    UNROLL for (int64_t k = 0; k < DOT_BYTES; k += kind == OF_BYTES ? DOT_BYTES : 4) {
        UNROLL for (int64_t r = 0; r < rows; r++) {
            dot(kind, sums + r * vectors, vectors, ends[r] + *offset + k, *b + k * PANEL);
        }
    }
    *b += STEP_BYTES;
    OPAQUE(*b);
    OPAQUE(*offset);
    *offset += DOT_BYTES;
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
    for (int64_t fetched = ahead->depth - depth; offset != fetched;) {
        UNROLL for (uintptr_t i = 0; i < FETCHES; i++) {
            // NOLINTNEXTLINE(performance-no-int-to-ptr)
            __builtin_prefetch((const void *)(ahead->address + i * OM_CACHE_LINE), 0, 2);
        }
        ahead->address += (uintptr_t)FETCHES * OM_CACHE_LINE;
        OPAQUE(ahead->address);
        multiply_step(sums, rows, vectors, kind, ends, &offset, &b);
    }
    while (offset) {
        multiply_step(sums, rows, vectors, kind, ends, &offset, &b);
    }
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
    int64_t columns = args->columns - column;
#ifdef MASKS
    if (vectors < TILE_VECTORS && columns < (int64_t)vectors * LANES && args->target.tame) {
        finish_tame(&args->target, row, column, floats, rows, vectors, first_bytes(columns));
        return;
    }
#endif
    finish(&args->target, row, column, floats, rows, vectors, rows, columns);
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
    walk ahead = {.depth =
                      args->next_b ? walk_depth(args->rows, args->panel_bytes, args->depth) : 0};
    for (int64_t column = 0; column < args->columns;) {
        const int8_t *panel = args->b + column / PANEL * args->panel_bytes;
        const int8_t *b = panel + column % PANEL * 4;
        int64_t left = args->columns - column;
        ahead.address = (uintptr_t)(left > PANEL ? panel + args->panel_bytes : args->next_b);
        if (left > PANEL - (TILE_VECTORS > 2 ? 1 : LANES)) {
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
