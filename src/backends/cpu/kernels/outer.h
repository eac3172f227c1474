/* The product whose depth is pixels, for the filter gradient. */
#ifndef OM_BACKENDS_CPU_KERNELS_OUTER_H
#define OM_BACKENDS_CPU_KERNELS_OUTER_H

#include "backends/cpu/kernels/gemm.h"

typedef struct outer_walks {
    om_walk next;
    om_fetch_list list;
} outer_walks;

INLINE void fetch_listed(om_fetch_list *list) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    __builtin_prefetch((const void *)list->lines[list->position >> OM_FETCH_LIST_SHIFT], 0, 2);
    list->position += list->step;
    OPAQUE(list->position);
}

/* Each band of a panel has a pointer of its own, or the compiler would spill its offsets. */
enum { PANEL_BANDS = (PANEL + OM_BAND - 1) / OM_BAND };

INLINE void advance_pixels(const float **a, const float **b, int64_t count) {
    *a += count * OM_BAND;
    OPAQUE(*a);
    UNROLL for (int band = 0; band < PANEL_BANDS; band++) {
        b[band] += count * OM_BAND;
        OPAQUE(b[band]);
    }
}

INLINE void add_pixel(tile *t, int rows, const float *a, const float *const *b, int64_t k) {
    vec right[TILE_VECTORS];
    UNROLL for (int64_t v = 0; v < TILE_VECTORS; v++) {
        right[v] = vec_load(b[v * LANES / OM_BAND] + k * OM_BAND + v * LANES % OM_BAND);
    }
    FOR_TILE(rows, r, v) {
        t->sum[r][v] = vec_accumulate(t->sum[r][v], a[k * OM_BAND + r], right[v]);
    }
}

INLINE void outer_tile(int rows, const om_outer_products *args, const float *a, const float *panel,
                       float *sums, outer_walks *ahead) {
    prefetch_target(rows, &(om_target){.data = sums, .stride = args->sum_stride}, 0);
    tile t;
    FOR_TILE(rows, r, v) {
        t.sum[r][v] = vec_splat(0);
    }
    const float *b[PANEL_BANDS];
    UNROLL for (int band = 0; band < PANEL_BANDS; band++) {
        b[band] = panel + band * args->band_stride;
    }
    const float *end = panel + args->depth * OM_BAND;
    for (int64_t odd = args->depth % OM_OUTER_FETCH_DEPTH; odd > 0; odd--) {
        add_pixel(&t, rows, a, b, 0);
        advance_pixels(&a, b, 1);
    }
    while (b[0] != end) {
        UNROLL for (int64_t k = 0; k < OM_OUTER_FETCH_DEPTH; k++) {
            if (k == 0) {
                fetch_span(&ahead->next);
            }
            if ((k + OM_OUTER_FETCH_DEPTH / 2) % (OM_OUTER_FETCH_DEPTH / LOOKAHEAD_FETCHES) == 0) {
                fetch_listed(&ahead->list);
            }
            add_pixel(&t, rows, a, b, k);
        }
        advance_pixels(&a, b, OM_OUTER_FETCH_DEPTH);
    }
    if (args->adds) {
        add_rows(&t, rows, sums, args->sum_stride);
    }
    store_tile(&t, rows, &(om_target){.data = sums, .stride = args->sum_stride}, 0);
}

/* A band's 16 rows are tiles of 6, 5 and 5. */
static void outer_products(const om_outer_products *given) {
    enum { SHORT = OM_TILE_ROWS - 1 };
    _Static_assert(OM_TILE_ROWS + 2 * SHORT == OM_BAND, "three tiles cover a band");
    om_outer_products args = *given;
    outer_walks ahead = {args.next, *args.list};
    for (int64_t row = 0; row < args.rows; row += OM_BAND) {
        const float *a = args.a + om_band_offset(row, args.band_stride);
        int64_t rows = om_min(OM_BAND, args.rows - row);
        for (int64_t column = 0; column < args.columns; column += PANEL) {
            const float *b = args.b + om_band_offset(column, args.band_stride);
            float *sums = args.sums + row * args.sum_stride + column;
            outer_tile(OM_TILE_ROWS, &args, a, b, sums, &ahead);
            for (int64_t r = OM_TILE_ROWS; r < rows; r += SHORT) {
                outer_tile(SHORT, &args, a + r, b, sums + r * args.sum_stride, &ahead);
            }
        }
    }
    *args.list = ahead.list;
}

#endif
