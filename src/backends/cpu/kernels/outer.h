/* The product whose depth is pixels, for the filter gradient. */
#ifndef OM_BACKENDS_CPU_KERNELS_OUTER_H
#define OM_BACKENDS_CPU_KERNELS_OUTER_H

#include "backends/cpu/kernels/functions.h"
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

INLINE void add_pixel(tile *t, int rows, const float *a, const float *b, int64_t band_stride) {
    vec right[TILE_VECTORS];
    UNROLL for (int64_t v = 0; v < TILE_VECTORS; v++) {
        right[v] = vec_load(b + om_band_offset(v * LANES, band_stride));
    }
    FOR_TILE(rows, r, v) {
        t->sum[r][v] = vec_accumulate(t->sum[r][v], a[r], right[v]);
    }
}

INLINE void outer_tile(int rows, const om_outer_products *args, const float *a, const float *b,
                       float *sums, outer_walks *ahead) {
    prefetch_target(rows, &(om_target){.data = sums, .stride = args->sum_stride}, 0);
    tile t;
    FOR_TILE(rows, r, v) {
        t.sum[r][v] = vec_splat(0);
    }
    const float *end = b + args->depth * OM_BAND;
    for (int64_t odd = args->depth % OM_OUTER_FETCH_DEPTH; odd > 0; odd--) {
        add_pixel(&t, rows, a, b, args->band_stride);
        a += OM_BAND;
        b += OM_BAND;
    }
    while (b != end) {
        UNROLL for (int64_t k = 0; k < OM_OUTER_FETCH_DEPTH; k++) {
            if (k == 0) {
                fetch(&ahead->next);
            }
            if (k == OM_OUTER_FETCH_DEPTH / 2) {
                fetch_listed(&ahead->list);
            }
            add_pixel(&t, rows, a + k * OM_BAND, b + k * OM_BAND, args->band_stride);
        }
        a += (ptrdiff_t)OM_OUTER_FETCH_DEPTH * OM_BAND;
        b += (ptrdiff_t)OM_OUTER_FETCH_DEPTH * OM_BAND;
        OPAQUE(a);
        OPAQUE(b);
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

static void pack_bands(float *to, int64_t band_stride, const float *from, int64_t from_stride,
                       int64_t rows, int64_t length) {
    for (int64_t r = 0; r < rows; r++) {
        const float *in = from + r * from_stride;
        float *out = to + r * OM_BAND;
        int64_t left = length;
        for (; left >= OM_BAND; left -= OM_BAND, in += OM_BAND, out += band_stride) {
            prefetch_lines_on(out, 2);
            UNROLL for (int i = 0; i < OM_BAND; i += LANES) {
                vec_store(out + i, vec_load(in + i));
            }
        }
        for (int64_t i = 0; i < left; i += LANES) {
            vec_store(out + i, load_up_to(in + i, left - i));
        }
    }
}

/* q holds the lower and upper half of an even row, and then those of an odd one. */
INLINE void store_strassen_sums(bool right, const vec *q, float *to, int64_t stride) {
    const vec left_sums[] = {q[0] + q[3], q[1] + q[3], q[0],       q[3],
                             q[0] + q[2], q[1] - q[0], q[2] - q[3]};
    const vec right_sums[] = {q[0] + q[3], q[0],        q[1] - q[3], q[2] - q[0],
                              q[3],        q[0] + q[1], q[2] + q[3]};
    UNROLL for (size_t m = 0; m < OM_COUNT(left_sums); m++) {
        vec_store(to + (int64_t)m * stride, right ? right_sums[m] : left_sums[m]);
    }
}

INLINE void strassen_band(bool right, const om_strassen_bands *args, int64_t column) {
    enum { VECTORS = OM_BAND / LANES };
    vec peaks[2][VECTORS];
    UNROLL for (int64_t i = 0; i < OM_BAND; i += LANES) {
        peaks[0][i / LANES] = vec_load(args->peaks + column + i);
        peaks[1][i / LANES] = vec_load(args->peaks + args->half + column + i);
    }
    float *to = args->to + om_band_offset(column, args->band_stride);
    for (int64_t pair = 0; pair < args->pairs; pair++, to += OM_BAND) {
        UNROLL for (int64_t m = 0; m < OM_COMBINED_ROWS; m++) {
            prefetch_lines_on(to + m * args->product_stride, 4);
        }
        UNROLL for (int64_t i = 0; i < OM_BAND; i += LANES) {
            vec q[4];
            UNROLL for (int j = 0; j < 4; j++) {
                const float *from = args->rows[2 * pair + j / 2] + j % 2 * args->half + column + i;
                if (i == 0) {
                    prefetch_lines_on(from, 1);
                }
                q[j] = vec_load(from);
                peaks[j % 2][i / LANES] = vec_max(peaks[j % 2][i / LANES], vec_abs(q[j]));
            }
            q[1] *= vec_load(args->ratios + column + i);
            q[3] *= vec_load(args->ratios + column + i);
            store_strassen_sums(right, q, to + i, args->product_stride);
        }
    }
    UNROLL for (int64_t i = 0; i < OM_BAND; i += LANES) {
        vec_store(args->peaks + column + i, peaks[0][i / LANES]);
        vec_store(args->peaks + args->half + column + i, peaks[1][i / LANES]);
    }
}

static void strassen_bands(const om_strassen_bands *given) {
    om_strassen_bands args = *given;
    for (int64_t column = 0; column < args.half; column += OM_BAND) {
        if (args.right) {
            strassen_band(true, &args, column);
        } else {
            strassen_band(false, &args, column);
        }
    }
}

#endif
