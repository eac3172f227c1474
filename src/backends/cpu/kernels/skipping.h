/* See skipping_kernels.h. It takes vec_nonzero, a bit for each lane that is not zero, and
 * vec_compress, which brings the lanes of such a mask to the front. */
#ifndef OM_BACKENDS_CPU_KERNELS_SKIPPING_H
#define OM_BACKENDS_CPU_KERNELS_SKIPPING_H

#include "backends/cpu/kernels/functions.h"
#include "backends/cpu/kernels/outer.h"
#include "backends/cpu/kernels/rows.h"
#include "backends/cpu/skipping_kernels.h"

#include <string.h>

enum { LISTED_ROWS = OM_SKIPPING_ROWS, LISTED_VECTORS = OM_SKIPPING_VECTORS };
enum { LISTED_PANELS = LISTED_VECTORS / TILE_VECTORS, LISTED_COLUMNS = LISTED_VECTORS * LANES };

typedef uint32_t __attribute__((may_alias)) list_word;

typedef struct lists {
    float *values[LISTED_ROWS];
    list_word *steps; /* In bytes of the other operand. */
    list_word *ends;  /* Of each tile. */
    int64_t length;
} lists;

INLINE lists lists_in(float *scratch, int64_t rows) {
    int64_t each = om_list_floats(rows);
    return (lists){{scratch, scratch + each, scratch + 2 * each},
                   (list_word *)(scratch + 3 * each),
                   (list_word *)(scratch + 4 * each),
                   0};
}

static const float no_row[OM_SKIPPING_DEPTH];

INLINE void list_vectors(lists *to, const vec *x, vec_int steps) {
    unsigned mask = vec_nonzero((vec)((vec_int)x[0] | (vec_int)x[1] | (vec_int)x[2]));
    UNROLL for (int r = 0; r < LISTED_ROWS; r++) {
        vec_store(to->values[r] + to->length, vec_compress(x[r], mask));
    }
    vec_store((float *)to->steps + to->length, vec_compress((vec)steps, mask));
    to->length += __builtin_popcount(mask);
}

typedef struct listing {
    int64_t depth;
    int32_t step_bytes;
    int32_t idle;        /* The step at which padding has its zeros. */
    const float *levels; /* Multiply the rows, or NULL. Then the depth is in whole vectors. */
    uintptr_t lines_ahead;
} listing;

/* Appends a tile's list. */
static __attribute__((noinline)) void list_tile(lists *given, const float *const *rows,
                                                const listing *asked) {
    static const int32_t lanes[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    lists to = *given;
    const listing how = *asked;
    const float *from[] = {rows[0], rows[1], rows[2]};
    vec_int steps = (vec_int)vec_load((const float *)lanes) * how.step_bytes;
    vec x[LISTED_ROWS];
    int64_t k = 0;
    for (; k + LANES <= how.depth; k += LANES, steps += LANES * how.step_bytes) {
        UNROLL for (int r = 0; r < LISTED_ROWS; r++) {
            x[r] = vec_load(from[r] + k);
            prefetch_lines_on(from[r] + k, how.lines_ahead);
        }
        UNROLL for (int r = 0; r < LISTED_ROWS; r++) {
            if (how.levels) {
                x[r] *= vec_load(how.levels + k);
            }
        }
        list_vectors(&to, x, steps);
    }
    if (k < how.depth) {
        UNROLL for (int r = 0; r < LISTED_ROWS; r++) {
            x[r] = vec_load_first(from[r] + k, (int)(how.depth - k));
        }
        list_vectors(&to, x, steps);
    }
    UNROLL for (int r = 0; r < LISTED_ROWS; r++) {
        memset(to.values[r] + to.length, 0, OM_SKIPPING_ROUND * sizeof(float));
    }
    UNROLL for (int i = 0; i < OM_SKIPPING_ROUND; i++) {
        to.steps[to.length + i] = (uint32_t)how.idle;
    }
    given->length = (to.length + OM_SKIPPING_ROUND - 1) & -OM_SKIPPING_ROUND;
}

static bool list_rows(const om_gemm *args, float most_share, lists *to) {
    enum { JUDGED_TILES = 4, TILES_AHEAD = 2 };
    listing how = {.depth = args->depth,
                   .step_bytes = PANEL * sizeof(float),
                   .levels = args->notes ? args->notes + PANEL : NULL,
                   .lines_ahead =
                       (uintptr_t)(args->a_stride * TILES_AHEAD * LISTED_ROWS / OM_LINE_FLOATS)};
    for (int64_t row = 0, tiles = 1; row < args->rows; tiles++) {
        const float *rows[LISTED_ROWS];
        UNROLL for (int r = 0; r < LISTED_ROWS; r++, row++) {
            rows[r] = row < args->rows ? args->a + row * args->a_stride : no_row;
        }
        list_tile(to, rows, &how);
        to->ends[tiles - 1] = (uint32_t)to->length;
        if (tiles == JUDGED_TILES && (float)to->length > most_share * (float)(tiles * how.depth)) {
            return false;
        }
    }
    return true;
}

typedef struct listed_tile {
    vec sum[LISTED_ROWS][LISTED_VECTORS];
} listed_tile;

#define FOR_LISTED_TILE(r, v)                                                                      \
    UNROLL for (int64_t v = 0; (v) < LISTED_VECTORS; (v)++)                                        \
        UNROLL for (int64_t r = 0; (r) < LISTED_ROWS; (r)++)

INLINE void add_listed_step(listed_tile *t, const lists *from, int64_t i, const float *b,
                            int64_t b_step) {
    b = (const float *)((const char *)b + from->steps[i]);
    OPAQUE(b);
    UNROLL for (int64_t v = 0; v < LISTED_VECTORS; v++) {
        vec weights = vec_load(b + v / TILE_VECTORS * b_step + v % TILE_VECTORS * LANES);
        UNROLL for (int r = 0; r < LISTED_ROWS; r++) {
            t->sum[r][v] = vec_accumulate(t->sum[r][v], from->values[r][i], weights);
        }
    }
}

/* Fewer rounds have the same to fetch, so each fetches more. */
INLINE void fetch_weights(om_walk *walk, int64_t b_step) {
    const uintptr_t lines = 2 / LISTED_PANELS;
    uintptr_t done = 0;
    do {
        UNROLL for (int64_t p = 0; p < LISTED_PANELS; p++) {
            uintptr_t address = walk->address + done + (uintptr_t)(p * b_step) * sizeof(float);
            fetch_lines(&address, lines);
        }
        done += lines * OM_CACHE_LINE;
    } while (done < walk->step);
    walk->address += walk->step;
}

static __attribute__((noinline)) void multiply_listed(const om_gemm *panels, const lists *given,
                                                      om_walk weights, om_walk *lookahead) {
    lists from = *given;
    om_walk other = *lookahead;
    const float *b = panels->b;
    int64_t b_step = panels->b_step;
    for (int64_t row = 0, i = 0; row < panels->rows; row += LISTED_ROWS) {
        listed_tile t;
        UNROLL for (int p = 0; p < LISTED_PANELS; p++) {
            prefetch_tile(LISTED_ROWS, panels + p, row);
        }
        FOR_LISTED_TILE(r, v) {
            t.sum[r][v] = vec_splat(0);
        }
        for (int64_t end = *from.ends++; i < end; i += OM_SKIPPING_ROUND) {
            fetch_weights(&weights, b_step);
            fetch_span(&other);
            UNROLL for (int k = 0; k < OM_SKIPPING_ROUND; k++) {
                add_listed_step(&t, &from, i + k, b, b_step);
            }
        }
        UNROLL for (int64_t p = 0; p < LISTED_PANELS; p++) {
            tile part;
            FOR_TILE(LISTED_ROWS, r, v) {
                part.sum[r][v] = t.sum[r][p * TILE_VECTORS + v];
                if (v < TILE_VECTORS / 2 && panels[p].notes) {
                    part.sum[r][v] *= vec_load(panels[p].notes + PANEL / 2 + v * LANES);
                }
            }
            finish_tile(&part, LISTED_ROWS, panels + p, row);
        }
        follow(panels->lookahead, &other);
    }
    *lookahead = other;
}

static bool skipping_gemm(const om_gemm *given, float most_share, float *scratch) {
    om_gemm args = *given;
    lists listed = lists_in(scratch, args.rows);
    if (args.panels < LISTED_PANELS || !list_rows(&args, most_share, &listed)) {
        return false;
    }
    uintptr_t rounds = (uintptr_t)om_max(1, listed.length / OM_SKIPPING_ROUND);
    uintptr_t fetches = (uintptr_t)(om_ceil_div(args.rows, LISTED_ROWS) * LISTED_PANELS *
                                    (args.depth / OM_FETCH_DEPTH));
    while (args.panels >= LISTED_PANELS) {
        om_gemm panels[LISTED_PANELS];
        UNROLL for (int p = 0; p < LISTED_PANELS; p++) {
            panels[p] = args;
            if (--args.panels) {
                next_panel(&args);
            }
        }
        for (uintptr_t i = 0; args.notes && i * OM_LINE_FLOATS < PANEL; i++) {
            prefetch_lines_on(args.notes, i);
        }
        om_walk weights = {(uintptr_t)(args.panels ? args.b : args.next_b),
                           (uintptr_t)args.depth * PANEL * sizeof(float) / rounds + 1};
        om_lookahead *ahead = args.lookahead;
        om_walk other = {ahead->walk.address, ahead->walk.step * fetches / rounds};
        other.step = (uintptr_t)om_min((int64_t)other.step, OM_LONGEST_FETCH);
        multiply_listed(panels, &listed, weights, &other);
        ahead->walk = (om_walk){other.address, other.step ? ahead->walk.step : 0};
        for (const om_gemm *p = panels; p < panels + LISTED_PANELS; p++) {
            smooth_target(&p->target, p->stored_rows, om_min(PANEL, p->stored_columns));
        }
    }
    if (args.panels) {
        gemm(&args);
    }
    return true;
}

/* Here the tile holds rows of b, and each step adds to one row of the block. */
INLINE void scatter_listed_step(const listed_tile *t, const lists *from, int64_t i, float *block) {
    float *row = (float *)((char *)block + from->steps[i]);
    const float a[] = {from->values[0][i], from->values[1][i], from->values[2][i]};
    OPAQUE(row);
    UNROLL for (int64_t v = 0; v < LISTED_VECTORS; v++) {
        vec sum = vec_load(row + v * LANES);
        UNROLL for (int r = 0; r < LISTED_ROWS; r++) {
            sum = vec_accumulate(sum, a[r], t->sum[r][v]);
        }
        vec_store(row + v * LANES, sum);
    }
}

static __attribute__((noinline)) void scatter_listed(const om_skipping_outer *args,
                                                     const lists *given, int64_t column,
                                                     om_fetch_list *fetches) {
    lists from = *given;
    om_fetch_list list = *fetches;
    float *block = args->block;
    int64_t columns = args->columns - column;
    uintptr_t ahead = (uintptr_t)(args->b_stride * LISTED_ROWS / OM_LINE_FLOATS);
    for (int64_t row = 0, i = 0; row < args->rows; row += LISTED_ROWS) {
        const float *b = args->b + row * args->b_stride + column;
        float edge[LISTED_ROWS * LISTED_COLUMNS];
        int64_t stride = args->b_stride;
        if (columns < LISTED_COLUMNS || row + LISTED_ROWS > args->rows) {
            memset(edge, 0, sizeof edge);
            copy_rows(edge, LISTED_COLUMNS, b, stride, om_min(LISTED_ROWS, args->rows - row),
                      om_min(LISTED_COLUMNS, columns));
            b = edge;
            stride = LISTED_COLUMNS;
        }
        listed_tile t;
        FOR_LISTED_TILE(r, v) {
            t.sum[r][v] = vec_load(b + r * stride + v * LANES);
            if (v * LANES % OM_LINE_FLOATS == 0) {
                prefetch_lines_on(b + r * stride + v * LANES, ahead);
            }
        }
        for (int64_t end = *from.ends++; i < end; i += OM_SKIPPING_ROUND) {
            fetch_listed(&list);
            UNROLL for (int k = 0; k < OM_SKIPPING_ROUND; k++) {
                scatter_listed_step(&t, &from, i + k, block);
            }
        }
    }
    *fetches = list;
}

static void skipping_outer_products(const om_skipping_outer *args, float *scratch) {
    const int32_t row_bytes = LISTED_COLUMNS * sizeof(float);
    listing how = {
        .depth = args->depth, .step_bytes = row_bytes, .idle = (int32_t)args->depth * row_bytes};
    lists listed = lists_in(scratch, args->rows);
    for (int64_t row = 0, tiles = 0; row < args->rows; tiles++) {
        const float *rows[LISTED_ROWS];
        UNROLL for (int r = 0; r < LISTED_ROWS; r++, row++) {
            rows[r] = row < args->rows && args->a[row] ? args->a[row] : no_row;
        }
        const float *later = row + LISTED_ROWS < args->rows ? args->a[row + LISTED_ROWS] : NULL;
        how.lines_ahead = later ? ((uintptr_t)later - (uintptr_t)rows[0]) / OM_CACHE_LINE : 0;
        list_tile(&listed, rows, &how);
        listed.ends[tiles] = (uint32_t)listed.length;
    }
    om_fetch_list list = *args->list;
    list.step = (uint64_t)om_min((int64_t)list.step / om_max(1, listed.length / OM_SKIPPING_ROUND),
                                 1 << OM_FETCH_LIST_SHIFT);
    int64_t floats = args->depth * LISTED_COLUMNS;
    memset(args->block, 0, (size_t)(floats + LISTED_COLUMNS) * sizeof(float));
    for (int64_t column = 0; column < args->columns; column += LISTED_COLUMNS) {
        scatter_listed(args, &listed, column, &list);
        float *sums = args->sums + column / LISTED_COLUMNS * args->sum_step;
        for (int64_t i = 0; i < floats; i += LANES) {
            vec sum = vec_load(args->block + i);
            if (args->adds) {
                sum += vec_load(sums + i);
            }
            vec_store(sums + i, sum);
            vec_store(args->block + i, vec_splat(0));
        }
    }
    args->list->position = list.position;
}

static const om_skipping_kernels skipping_kernels = {skipping_gemm, skipping_outer_products};

#endif
