/* Seeded graphs of dequantize, some ops and quantize, and what lowering must make of each. */
#ifndef OM_TESTS_PASSES_QUANTIZED_CASES_H
#define OM_TESTS_PASSES_QUANTIZED_CASES_H

#include "support/tensors.h"

/* Applies ops to an f32 image, with arguments drawn from d. */
typedef om_value *quantized_ops(om_context *ctx, dice *d, om_value *x);

typedef struct quantized_case {
    const char *name;
    quantized_ops *apply;
    const char *made; /* An op that the plan has. */
    bool in_float;    /* Otherwise the plan computes on bytes alone. */
    /* Integer arithmetic rounds otherwise than the float ops, and may be a step from them. */
    bool rounds;
    int most_channels;
} quantized_case;

/* The list ends with a case that has no name. */
extern const quantized_case quantized_cases[];

/* Mostly from -4 to 4, with halves of a step, huge numbers, infinities and NaN among them. */
om_tensor *draw_extreme_image(dice *d, int most_channels);

#endif
