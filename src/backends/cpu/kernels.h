/* The microkernels' contracts, and the table that each instruction set fills.
 *
 * Counts and strides are in floats. Nothing needs alignment, and no kernel reads or writes past
 * the elements that its arguments name. */
#ifndef OM_BACKENDS_CPU_KERNELS_H
#define OM_BACKENDS_CPU_KERNELS_H

#include "backends/cpu/element_kernels.h"
#include "backends/cpu/loop_kernels.h"
#include "backends/cpu/pool_kernels.h"
#include "backends/cpu/winograd_form.h"
#include "core/memory.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The register tile is this many rows by om_cpu_kernels.panel columns. */
enum { OM_TILE_ROWS = 6 };

enum { OM_COMBINED_ROWS = 7, OM_LINE_FLOATS = OM_CACHE_LINE / sizeof(float) };

/* Where sums go: data = activation(sum + bias + residual). */
typedef struct om_target {
    float *data;
    int64_t stride;        /* Between rows, in data and in residual. */
    const float *bias;     /* One for each column, or NULL. */
    const float *residual; /* May be data itself, or NULL. */
    om_activation activation;
} om_target;

static inline om_target om_target_at(const om_target *target, int64_t row, int64_t column) {
    int64_t offset = row * target->stride + column;
    return (om_target){target->data + offset, target->stride,
                       target->bias ? target->bias + column : NULL,
                       target->residual ? target->residual + offset : NULL, target->activation};
}

/* A walk over memory that is needed later, fetched into cache while multiplying: one step for each
 * OM_FETCH_DEPTH of a tile's depth. It may pass the memory's end, which is harmless in a prefetch
 * but not in pointer arithmetic. */
enum { OM_FETCH_DEPTH = 8, OM_LONGEST_FETCH = 8 * OM_CACHE_LINE };
typedef struct om_walk {
    uintptr_t address, step;
} om_walk;

/* After the tile in which a walk passes its end, the next takes over at the same pace. */
typedef struct om_lookahead {
    om_walk walk;
    uintptr_t end;
    const struct om_lookahead *then;
} om_lookahead;

/* For each of a row of panels: target = (a [rows, depth] * b [depth, panel] + partial) * scale. */
typedef struct om_gemm {
    const float *a;
    int64_t a_stride;
    const float *b; /* Zero past the columns that are stored. */
    int64_t rows, depth;
    const float *partial; /* [rows, panel], or NULL. May be the target. */
    float *running;       /* [rows, panel], or NULL. Gains a * b. */
    const float *scale;   /* [panel], or NULL. It steps as b does. */
    const float *notes;   /* Likewise, in a crossed product. */
    om_target target;
    int64_t stored_rows, stored_columns; /* The columns are those of all the panels. */

    int64_t panels;
    int64_t b_step, partial_step, target_step; /* From one panel to the next; running as partial. */
    const int64_t *a_steps;                    /* The same for a, or NULL if it stays. */
    const float *next_b; /* The next call's first. Each panel is fetched during the one before. */
    om_lookahead *lookahead;
} om_gemm;

/* target = a [rows, depth] * b [depth, columns], for at most a panel and a vector of columns. No
 * size is 0. The rows of b are padded to whole vectors. */
typedef struct om_narrow_product {
    const float *a;
    int64_t a_stride;
    const int64_t *hops; /* [depth] From each element of a row to the next, or NULL for 1. */
    const float *b;
    int64_t rows, depth, columns;
    om_target target;
    const float *next; /* Fetched meanwhile. */
    int64_t next_floats;
} om_narrow_product;

/* One vector of a grouped convolution's channels. Where an input's lane l meets a weight's, the
 * product goes to lane l ^ d of the target, and d is that weight's diagonal. The weights are
 * [rounds, steps, panel], and each round has as many of the diagonals as a panel has vectors, in
 * order. */
typedef struct om_diagonal_product {
    const float *input, *weights;
    const int64_t *offsets; /* [steps] From a pixel to each vector that it multiplies. */
    int64_t rounds, steps;
    int64_t rows, columns;         /* The pixels: in all, and in a line. */
    int64_t pixel_step, line_step; /* To the next pixel; and from a line's last. */
    int64_t channels;              /* That are stored. */
    om_target target;
    om_walk next; /* Goes on with each step of a tile. */
} om_diagonal_product;

/* Strassen's four sums of a matrix's quarters: A11 and A12 are the halves of its even rows, A21 and
 * A22 those of its odd rows, zero past the last. A12 and A22 are multiplied by balance.
 * S1 = A21 + A22, S2 = S1 - A11, S3 = A11 - A21, S4 = A12 - S2. */
typedef struct om_quarter_sums {
    const float *a;
    int64_t a_stride, rows, half;
    const float *balance; /* [half] */
    float *sums[4];
    int64_t sum_stride;
} om_quarter_sums;

/* A matrix in bands is [columns / OM_BAND, rows, OM_BAND]: each band's rows are adjacent. */
enum { OM_BAND = OM_LINE_FLOATS, OM_BAND_TILES = 3, OM_OUTER_FETCH_DEPTH = 4 };

static inline int64_t om_band_offset(int64_t column, int64_t band_stride) {
    return column / OM_BAND * band_stride + column % OM_BAND;
}

/* A walk over scattered cache lines. Its position and step are in fixed point. */
enum { OM_FETCH_LIST_SHIFT = 16 };
typedef struct om_fetch_list {
    const uintptr_t *lines;
    uint64_t position, step;
} om_fetch_list;

/* sums [rows, columns] = the transpose of a [depth, rows] * b [depth, columns], both in bands. All
 * three have room for whole bands and panels. Both walks take a step for each OM_OUTER_FETCH_DEPTH
 * of a tile's depth; a band by a panel is at most OM_BAND_TILES tiles. */
typedef struct om_outer_products {
    const float *a, *b;
    int64_t band_stride, rows, columns, depth;
    float *sums;
    int64_t sum_stride;
    bool adds; /* To what sums holds. */
    om_walk next;
    om_fetch_list *list;
} om_outer_products;

/* One operand of each of Strassen's seven products, in bands, from pairs of rows. The rows' upper
 * halves are multiplied by ratios first. half is a multiple of OM_BAND. */
typedef struct om_strassen_bands {
    const float *const *rows;
    int64_t pairs, half;
    bool right; /* The products' right operand, or else the transpose of their left one. */
    const float *ratios;
    float *peaks; /* [2 * half] Raised to each column's largest magnitude, or to NaN. */
    float *to;
    int64_t band_stride, product_stride;
} om_strassen_bands;

/* Transforms one tile: a square of pixels becomes a row of channels at out + offsets[i], for each
 * position i. Rows are padded to whole vectors. They are plain if band_stride is OM_BAND. */
typedef void om_winograd_input_fn(const float *const *pixels, int64_t channels, float *out,
                                  const int32_t *offsets, int64_t band_stride);

typedef void om_winograd_filter_row_fn(const om_winograd_form *form, int row, const float *taps,
                                       int64_t count, float *slots, int64_t slot_stride);

/* Transforms one tile back, from rows at sums + offsets[i] to height by width pixels. The rows are
 * padded to whole vectors. */
typedef struct om_winograd_output {
    const float *sums;
    const int32_t *offsets;
    om_target target;
    int64_t line_stride; /* Between the target's lines of pixels. */
    int64_t height, width, channels;
} om_winograd_output;

/* The pixels under one window: rows by columns of them, each with its channels side by side. */
typedef struct om_taps {
    const float *first;
    int64_t rows, columns, row_stride, column_stride, channels;
} om_taps;

/* Weights are panels of [window, panel]; the first tap's are at first. */
typedef struct om_depthwise_weights {
    const float *first;
    int64_t row_stride, column_stride, panel_stride;
} om_depthwise_weights;

/* Whole lines of a depthwise convolution, fastest if they have a run of outputs or more. The target
 * has no residual. */
enum { OM_DEPTHWISE_RUN = 7 };
typedef struct om_depthwise_lines {
    const float *input;
    int64_t height, width, pixel_stride, line_stride;
    int64_t top, left;                /* The first window's corner, negative in the padding. */
    int64_t lines, columns, channels; /* Of the target. */
    const float *weights;             /* Panels of [taps, panel]. */
    int64_t panel_stride;
    om_target target;
} om_depthwise_lines;

typedef void om_depthwise_lines_fn(const om_depthwise_lines *args);

typedef struct om_cpu_kernels {
    const char *isa;
    int lanes; /* Floats in a vector. */
    int panel; /* Columns of the register tile: 8, 16 or 64. */

    void (*gemm)(const om_gemm *args);
    void (*narrow_product)(const om_narrow_product *args);
    void (*diagonal_product)(const om_diagonal_product *args);
    void (*quarter_sums)(const om_quarter_sums *args);
    om_winograd_input_fn *winograd_input[OM_WINOGRAD_FORMS];
    void (*winograd_output[OM_WINOGRAD_FORMS])(const om_winograd_output *args);
    /* From rows of count floats, one a tap, to one a slot. count is in whole vectors. */
    void (*winograd_filter)(const om_winograd_form *form, const float *taps, int64_t count,
                            float *slots, int64_t slot_stride);
    /* The same for one row of slots, in single precision. */
    om_winograd_filter_row_fn *winograd_filter_row;
    /* The transposes of winograd_output, where the spread is 1, and of winograd_filter, whose
     * slots are padded to whole vectors. */
    om_winograd_input_fn *winograd_gradient[OM_WINOGRAD_FORMS];
    void (*winograd_taps)(const om_winograd_form *form, const float *slots, int64_t slot_stride,
                          int64_t count, float *taps);

    void (*outer_products)(const om_outer_products *args);
    void (*strassen_bands)(const om_strassen_bands *args);
    /* Copies rows into bands, padding them to whole vectors. */
    void (*pack_bands)(float *to, int64_t band_stride, const float *from, int64_t from_stride,
                       int64_t rows, int64_t length);

    void (*depthwise_sums)(const om_taps *taps, const om_depthwise_weights *weights,
                           const om_target *target);
    om_depthwise_lines_fn *depthwise_lines[3][2]; /* 3x3 and 5x5 at stride 1 and 2; 7x7 at 1. */

    void (*max_pool)(const om_taps *taps, float *out);
    void (*avg_pool)(const om_taps *taps, float divisor, float *out);

    void (*copy_rows)(float *to, int64_t to_stride, const float *from, int64_t from_stride,
                      int64_t rows, int64_t length);
    /* om_transpose_rows, for a matrix with at least several rows and columns. */
    void (*transpose_rows)(float *to, int64_t to_stride, const float *from, int64_t from_stride,
                           int64_t rows, int64_t length);
    /* One row: target = x * scale, where scale may be NULL. x may be the target. */
    void (*scale_row)(const float *x, const float *scale, int64_t length, const om_target *target);
    /* One row: target = the sum of OM_COMBINED_ROWS rows, each times its factor. */
    void (*combine_rows)(const float *const *rows, const float *factors, int64_t length,
                         const om_target *target);
    /* Layer norm. In these two, x may be out. */
    void (*normalize_row)(const float *x, int64_t length, float epsilon, const float *gamma,
                          const float *beta, float *out);
    void (*softmax_row)(const float *x, int64_t length, float *out);

    const struct om_crossed_kernels *crossed;   /* NULL with too few registers. */
    const struct om_skipping_kernels *skipping; /* NULL where lanes cannot be compressed. */
    om_element_kernels elements;
    om_loop_kernels loops;
    om_pool_kernels pooling;

    /* Does rounds * OM_TILE_ROWS * panel multiply-adds in registers, and returns their sum. */
    float (*multiply_adds)(int64_t rounds, float factor);
} om_cpu_kernels;

extern const om_cpu_kernels om_kernels_generic, om_kernels_avx2, om_kernels_avx512, om_kernels_neon;

#endif
