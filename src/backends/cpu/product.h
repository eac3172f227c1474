/* Activations [rows, depth] times packed weights [depth, columns]: the usual way, or with one level
 * of Strassen's algorithm, which takes 7/8 of the multiplies and 7/4 of the weights' memory,
 * or in bf16. Either of the first two may be crossed, as crossed_kernels.h has it, and the first
 * may skip zeros. */
#ifndef OM_BACKENDS_CPU_PRODUCT_H
#define OM_BACKENDS_CPU_PRODUCT_H

#include "backends/cpu/bf16/kernels.h"
#include "backends/cpu/crossed_kernels.h"
#include "backends/cpu/skipping_kernels.h"
#include "core/arithmetic.h"

enum { OM_STRASSEN_STAGES = 7 };

/* Of one om_product_run in a direct convolution. */
enum { OM_MOST_RUN_COLUMNS = 512 };

typedef struct om_product {
    const om_cpu_kernels *kernels;
    const om_bf16_kernels *bf16; /* NULL in f32. */
    bool strassen;
    bool crossed;
    double unskipped; /* The share of its steps that it expects to take, if it skips; or 0. */
    bool scaled;      /* In bf16: a row of factors for the sums follows each strip's depth. */
    bool narrows;     /* See om_product_narrow. */
    int64_t depth, columns;

    /* Weights are stored, and columns are shared out, in strips: one panel [depth, panel], or for
     * Strassen what strassen_weights.h makes of two. */
    int64_t strips, strip_columns, strip_floats;
} om_product;

/* Returns false if Strassen is asked for and the sizes do not halve. */
bool om_product_init(om_product *product, const om_cpu_kernels *kernels, bool strassen,
                     int64_t depth, int64_t columns);

/* Keeps a plain product in f32 from multiplying a panel's padding: each strip is stored in only as
 * many vectors as it fills. Strips have at most this many columns, in whole vectors. */
void om_product_narrow(om_product *product, int64_t strip_columns);

/* The floats in each row of the strip that starts at this column. */
static inline int64_t om_strip_width(const om_product *product, int64_t column) {
    return product->narrows ? om_min(product->strip_columns, om_round_up(product->columns - column,
                                                                         product->kernels->lanes))
                            : product->kernels->panel;
}

/* Makes a plain product one in bf16, whose strips hold pairs of rows. */
void om_product_use_bf16(om_product *product, const om_bf16_kernels *bf16);

/* Makes a product in f32 a crossed one, if its sizes allow. Each strip then ends with each stage's
 * levels and notes. */
bool om_product_cross(om_product *product);

static inline int om_product_tile_rows(const om_product *product) {
    return product->unskipped ? OM_SKIPPING_ROWS
           : product->crossed ? OM_CROSSED_TILE_ROWS
                              : OM_TILE_ROWS;
}

/* A packed matrix is ready for that once each of its parts has been crossed, in any order. */
int64_t om_product_crossing_parts(const om_product *product);
void om_product_cross_part(const om_product *product, float *matrix, int64_t part);

/* A packed matrix is its strips and then, for Strassen, its balance: see om_strassen_balance. */
static inline int64_t om_product_balance_offset(const om_product *product) {
    return product->strips * product->strip_floats;
}

static inline int64_t om_product_floats(const om_product *product) {
    return om_product_balance_offset(product) +
           (product->strassen ? om_round_up(product->depth / 2 * 3, OM_LINE_FLOATS) : 0);
}

/* Strassen combines rows 2i and 2i + 1, so a NaN in one reaches both. */
typedef struct om_activations {
    const float *data;
    int64_t rows, stride;
    float *sums; /* om_product_sum_floats of room: for Strassen's sums, or the rows in bf16. */
    const int64_t *steps; /* How far data moves along its rows after each strip, or NULL. */
    /* The end of each row, if it lies apart: see om_product_can_split. */
    const float *side;
    int64_t side_depth; /* Which is also its stride. */
} om_activations;

/* Whether the rows may come in two parts, of which the first has this depth. */
bool om_product_can_split(const om_product *product, int64_t depth);

int64_t om_product_sum_floats(const om_product *product, int64_t rows);

/* Fills activations->sums, once for any number of runs over strips of one matrix. */
void om_product_prepare(const om_product *product, const float *matrix,
                        const om_activations *activations);

/* For a caller that rounds the rows into sums by itself: the floats between them, and the zero that
 * ends an odd depth, which must be written first. */
int64_t om_product_pair_stride(const om_product *product);
void om_product_end_rows(const om_product *product, int64_t rows, float *sums);

typedef struct om_product_weights {
    const float *first_strip;
    int64_t strips, columns;
    const float *upcoming; /* The first strip of the next run. */
    int64_t first;         /* The index of first_strip, which a crossed product needs. */
} om_product_weights;

int64_t om_product_scratch_floats(const om_product *product, int64_t rows, int64_t strips);

void om_product_run(const om_product *product, const om_activations *activations,
                    const om_product_weights *weights, const om_target *target, float *scratch,
                    om_lookahead *lookahead);

/* The steps that a lookahead takes for each strip of such a run. */
int64_t om_product_fetches(const om_product *product, int64_t rows);

/* A walk that covers count floats in this many steps, or as many of them as it can. */
om_lookahead om_lookahead_over(const float *first, int64_t count, int64_t fetches);

/* Estimated cycles of a run over a mean strip and of preparing, with everything in cache. */
double om_product_strip_cycles(const om_product *product, int64_t rows);
double om_product_prepare_cycles(const om_product *product, int64_t rows);

/* A row stride for scratch matrices: whole cache lines, and an odd number of them, so that rows
 * spread over all the cache's sets. */
static inline int64_t om_scratch_stride(int64_t length) {
    return (om_ceil_div(length, OM_LINE_FLOATS) | 1) * OM_LINE_FLOATS;
}

#endif
