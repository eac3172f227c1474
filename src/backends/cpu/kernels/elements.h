/* Elementwise ops on a row. */
#ifndef OM_BACKENDS_CPU_KERNELS_ELEMENTS_H
#define OM_BACKENDS_CPU_KERNELS_ELEMENTS_H

#include "backends/cpu/kernels/functions.h"

typedef vec lanes_fn(const vec *x);

INLINE void map_row(lanes_fn *f, int arity, const float *const *in, float *out, int64_t count) {
    const float *from[OM_MAX_ELEMENT_INPUTS]; /* Copies, which the stores cannot alias. */
    UNROLL for (int i = 0; i < arity; i++) {
        from[i] = in[i];
    }
    for (int64_t done = 0; done < count; done += LANES) {
        vec x[OM_MAX_ELEMENT_INPUTS];
        UNROLL for (int i = 0; i < arity; i++) {
            x[i] = load_up_to(from[i] + done, count - done);
        }
        store_up_to(out + done, f(x), count - done);
    }
}

/* Defines an om_element_fn from a formula in its inputs' vectors, x. */
#define ELEMENT_KERNEL(name, arity, formula)                                                       \
    static inline vec name##_lanes(const vec *x) {                                                 \
        return formula;                                                                            \
    }                                                                                              \
    static void name(const float *const *in, float *out, int64_t count) {                          \
        map_row(name##_lanes, arity, in, out, count);                                              \
    }

INLINE vec zero_unless(vec_int condition, vec x) {
    return (vec)(condition & (vec_int)x);
}

ELEMENT_KERNEL(each_copy, 1, x[0])
ELEMENT_KERNEL(each_add, 2, x[0] + x[1])
ELEMENT_KERNEL(each_sub, 2, x[0] - x[1])
ELEMENT_KERNEL(each_mul, 2, x[0] * x[1])
ELEMENT_KERNEL(each_mul_add, 3, vec_fma(x[0], x[1], x[2]))
ELEMENT_KERNEL(each_relu, 1, vec_relu(x[0]))
ELEMENT_KERNEL(each_relu6, 1, vec_relu6(x[0]))
ELEMENT_KERNEL(each_hard_sigmoid, 1, vec_hard_sigmoid(x[0]))
ELEMENT_KERNEL(each_hard_swish, 1, x[0] * vec_hard_sigmoid(x[0]))
ELEMENT_KERNEL(each_gate, 2, zero_unless(x[1] > vec_splat(0), x[0]))
ELEMENT_KERNEL(each_scale_shift, 4, vec_fma(x[0] - x[1], x[2], x[3]))
ELEMENT_KERNEL(each_div, 2, x[0] / x[1])
ELEMENT_KERNEL(each_neg, 1, -x[0])
ELEMENT_KERNEL(each_abs, 1, vec_abs(x[0]))
ELEMENT_KERNEL(each_maximum, 2, vec_max(x[0], x[1]))
ELEMENT_KERNEL(each_minimum, 2, -vec_max(-x[0], -x[1]))
ELEMENT_KERNEL(each_greater, 2, zero_unless(x[0] > x[1], vec_splat(1)))
ELEMENT_KERNEL(each_greater_equal, 2, zero_unless(x[0] >= x[1], vec_splat(1)))
ELEMENT_KERNEL(each_where, 3, vec_choose(x[0] == vec_splat(0), x[2], x[1]))
ELEMENT_KERNEL(each_sqrt, 1, vec_sqrt(x[0]))
ELEMENT_KERNEL(each_floor, 1, vec_floor(x[0]))
ELEMENT_KERNEL(each_round, 1, vec_round(x[0]))
ELEMENT_KERNEL(each_rsqrt, 1, vec_splat(1) / vec_sqrt(x[0]))
ELEMENT_KERNEL(each_exp, 1, vec_exp(x[0]))
ELEMENT_KERNEL(each_expm1, 1, vec_expm1(x[0]))
ELEMENT_KERNEL(each_log, 1, vec_log(x[0]))
ELEMENT_KERNEL(each_log1p, 1, vec_log1p(x[0]))
ELEMENT_KERNEL(each_tanh, 1, vec_tanh(x[0]))
ELEMENT_KERNEL(each_sigmoid, 1, vec_sigmoid(x[0]))
ELEMENT_KERNEL(each_erf, 1, vec_erf(x[0]))

#define ELEMENT_KERNELS                                                                            \
    {                                                                                              \
        .of = {                                                                                    \
            [OM_ELEMENT_COPY] = each_copy,                                                         \
            [OM_ELEMENT_ADD] = each_add,                                                           \
            [OM_ELEMENT_SUB] = each_sub,                                                           \
            [OM_ELEMENT_MUL] = each_mul,                                                           \
            [OM_ELEMENT_MUL_ADD] = each_mul_add,                                                   \
            [OM_ELEMENT_RELU] = each_relu,                                                         \
            [OM_ELEMENT_RELU6] = each_relu6,                                                       \
            [OM_ELEMENT_HARD_SIGMOID] = each_hard_sigmoid,                                         \
            [OM_ELEMENT_HARD_SWISH] = each_hard_swish,                                             \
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
            [OM_ELEMENT_FLOOR] = each_floor,                                                       \
            [OM_ELEMENT_ROUND] = each_round,                                                       \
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
