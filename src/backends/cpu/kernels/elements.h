/* Elementwise ops on a block of rows. */
#ifndef OM_BACKENDS_CPU_KERNELS_ELEMENTS_H
#define OM_BACKENDS_CPU_KERNELS_ELEMENTS_H

#include "backends/cpu/kernels/functions.h"

typedef vec lanes_fn(const vec *x);

/* The operands are copies: a store through a vector pointer could alias the caller's. */
typedef struct element_block {
    om_rows in[OM_MAX_ELEMENT_INPUTS], out;
    int64_t rows, columns;
} element_block;

/* Rows that adjoin in every operand become one. */
INLINE element_block element_block_of(int arity, const om_rows *in, om_rows out, int64_t rows,
                                      int64_t columns) {
    element_block block = {.out = out, .rows = rows, .columns = columns};
    bool adjoining = out.stride == columns;
    UNROLL for (int i = 0; i < arity; i++) {
        block.in[i] = in[i];
        adjoining = adjoining && in[i].stride == columns;
    }
    if (adjoining) {
        block.columns *= rows;
        block.rows = 1;
    }
    return block;
}

INLINE void drop_first_row(int arity, element_block *block) {
    UNROLL for (int i = 0; i < arity; i++) {
        block->in[i].data += block->in[i].stride;
    }
    block->out.data += block->out.stride;
}

INLINE void map_vector(lanes_fn *f, int arity, const element_block *block, int64_t column,
                       int64_t count) {
    vec x[OM_MAX_ELEMENT_INPUTS];
    UNROLL for (int i = 0; i < arity; i++) {
        x[i] = load_up_to(block->in[i].data + column, count);
    }
    store_up_to(block->out.data + column, f(x), count);
}

/* Takes as many runs of whole vectors as fit each row from column first on, and returns their end.
 */
INLINE int64_t map_runs(lanes_fn *f, int arity, element_block block, int64_t first,
                        int64_t vectors) {
    int64_t end = block.columns & -(vectors * LANES);
    for (; first < end; drop_first_row(arity, &block)) {
        for (int64_t column = first; column < end; column += vectors * LANES) {
            UNROLL for (int64_t v = 0; v < vectors; v++) {
                map_vector(f, arity, &block, column + v * LANES, LANES);
            }
        }
        if (--block.rows == 0) {
            break;
        }
    }
    return end;
}

/* Takes the columns from first on, however many they are. */
INLINE void map_rest(lanes_fn *f, int arity, element_block block, int64_t first) {
    for (; first < block.columns; drop_first_row(arity, &block)) {
        for (int64_t column = first; column < block.columns; column += LANES) {
            map_vector(f, arity, &block, column, block.columns - column);
        }
        if (--block.rows == 0) {
            break;
        }
    }
}

/* A light op is bound by its loads and stores, so it gets loops that test for no ragged end. A
 * heavy one hides that overhead, and is compiled only once. */
typedef enum op_weight { LIGHT_OP, HEAVY_OP } op_weight;

INLINE void map_block(lanes_fn *f, int arity, op_weight weight, element_block block) {
    int64_t done = 0;
    if (weight == LIGHT_OP) {
        done = map_runs(f, arity, block, done, 4);
        done = map_runs(f, arity, block, done, 2);
    }
    map_rest(f, arity, block, done);
}

/* Defines an om_element_fn from a formula in its inputs' vectors, x. */
#define ELEMENT_KERNEL(name, arity, weight, formula)                                               \
    static inline vec name##_lanes(const vec *x) {                                                 \
        return formula;                                                                            \
    }                                                                                              \
    static void name(const om_rows *in, om_rows out, int64_t rows, int64_t columns) {              \
        map_block(name##_lanes, arity, weight, element_block_of(arity, in, out, rows, columns));   \
    }

INLINE vec zero_unless(vec_int condition, vec x) {
    return (vec)(condition & (vec_int)x);
}

ELEMENT_KERNEL(each_copy, 1, LIGHT_OP, x[0])
ELEMENT_KERNEL(each_add, 2, LIGHT_OP, x[0] + x[1])
ELEMENT_KERNEL(each_sub, 2, LIGHT_OP, x[0] - x[1])
ELEMENT_KERNEL(each_mul, 2, LIGHT_OP, x[0] * x[1])
ELEMENT_KERNEL(each_mul_add, 3, LIGHT_OP, vec_fma(x[0], x[1], x[2]))
ELEMENT_KERNEL(each_relu, 1, LIGHT_OP, vec_relu(x[0]))
ELEMENT_KERNEL(each_gate, 2, LIGHT_OP, zero_unless(x[1] > vec_splat(0), x[0]))
ELEMENT_KERNEL(each_scale_shift, 4, LIGHT_OP, vec_fma(x[0] - x[1], x[2], x[3]))
ELEMENT_KERNEL(each_div, 2, HEAVY_OP, x[0] / x[1])
ELEMENT_KERNEL(each_neg, 1, LIGHT_OP, -x[0])
ELEMENT_KERNEL(each_abs, 1, LIGHT_OP, vec_abs(x[0]))
ELEMENT_KERNEL(each_maximum, 2, LIGHT_OP, vec_max(x[0], x[1]))
ELEMENT_KERNEL(each_minimum, 2, LIGHT_OP, -vec_max(-x[0], -x[1]))
ELEMENT_KERNEL(each_greater, 2, LIGHT_OP, zero_unless(x[0] > x[1], vec_splat(1)))
ELEMENT_KERNEL(each_greater_equal, 2, LIGHT_OP, zero_unless(x[0] >= x[1], vec_splat(1)))
ELEMENT_KERNEL(each_where, 3, LIGHT_OP, vec_choose(x[0] == vec_splat(0), x[2], x[1]))
ELEMENT_KERNEL(each_sqrt, 1, HEAVY_OP, vec_sqrt(x[0]))
ELEMENT_KERNEL(each_rsqrt, 1, HEAVY_OP, vec_splat(1) / vec_sqrt(x[0]))
ELEMENT_KERNEL(each_exp, 1, HEAVY_OP, vec_exp(x[0]))
ELEMENT_KERNEL(each_expm1, 1, HEAVY_OP, vec_expm1(x[0]))
ELEMENT_KERNEL(each_log, 1, HEAVY_OP, vec_log(x[0]))
ELEMENT_KERNEL(each_log1p, 1, HEAVY_OP, vec_log1p(x[0]))
ELEMENT_KERNEL(each_tanh, 1, HEAVY_OP, vec_tanh(x[0]))
ELEMENT_KERNEL(each_sigmoid, 1, HEAVY_OP, vec_sigmoid(x[0]))
ELEMENT_KERNEL(each_erf, 1, HEAVY_OP, vec_erf(x[0]))

#define ELEMENT_KERNELS                                                                            \
    {                                                                                              \
        .of = {                                                                                    \
            [OM_ELEMENT_COPY] = each_copy,                                                         \
            [OM_ELEMENT_ADD] = each_add,                                                           \
            [OM_ELEMENT_SUB] = each_sub,                                                           \
            [OM_ELEMENT_MUL] = each_mul,                                                           \
            [OM_ELEMENT_MUL_ADD] = each_mul_add,                                                   \
            [OM_ELEMENT_RELU] = each_relu,                                                         \
            [OM_ELEMENT_GATE] = each_gate,                                                         \
            [OM_ELEMENT_SCALE_SHIFT] = each_scale_shift,                                           \
            [OM_ELEMENT_DIV] = each_div,                                                           \
            [OM_ELEMENT_NEG] = each_neg,                                                           \
            [OM_ELEMENT_ABS] = each_abs,                                                           \
            [OM_ELEMENT_MAXIMUM] = each_maximum,                                                   \
            [OM_ELEMENT_MINIMUM] = each_minimum,                                                   \
            [OM_ELEMENT_GREATER] = each_greater,                                                   \
            [OM_ELEMENT_GREATER_EQUAL] = each_greater_equal,                                       \
            [OM_ELEMENT_WHERE] = each_where,                                                       \
            [OM_ELEMENT_SQRT] = each_sqrt,                                                         \
            [OM_ELEMENT_RSQRT] = each_rsqrt,                                                       \
            [OM_ELEMENT_EXP] = each_exp,                                                           \
            [OM_ELEMENT_EXPM1] = each_expm1,                                                       \
            [OM_ELEMENT_LOG] = each_log,                                                           \
            [OM_ELEMENT_LOG1P] = each_log1p,                                                       \
            [OM_ELEMENT_TANH] = each_tanh,                                                         \
            [OM_ELEMENT_SIGMOID] = each_sigmoid,                                                   \
            [OM_ELEMENT_ERF] = each_erf,                                                           \
        }                                                                                          \
    }

#endif
