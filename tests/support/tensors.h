/* Seeded tensors, and comparing them. */
#ifndef OM_TESTS_SUPPORT_TENSORS_H
#define OM_TESTS_SUPPORT_TENSORS_H

#include "core/random.h"
#include "core/tensor.h"
#include "support/test.h"

#include <ommat/ommat.h>

#include <math.h>

typedef struct dice {
    uint64_t seed, rolls;
} dice;

/* From low to high, both included. */
static inline int32_t roll(dice *d, int64_t low, int64_t high) {
    return (int32_t)(low +
                     (int64_t)(om_random_bits(d->seed, d->rolls++) % (uint64_t)(high - low + 1)));
}

static inline float *floats(const om_tensor *tensor) {
    return tensor->data;
}

static inline om_tensor *zero_tensor(om_shape shape, om_layout layout) {
    om_tensor *tensor = NULL;
    assert_ok(om_tensor_new(&shape, layout, &tensor));
    return tensor;
}

static inline om_tensor *random_tensor(dice *d, om_shape shape, om_layout layout, float low,
                                       float high) {
    om_tensor *tensor = zero_tensor(shape, layout);
    uint64_t key = om_random_bits(d->seed, d->rolls++);
    size_t count = om_tensor_count(tensor);
    for (size_t i = 0; i < count; i++) {
        floats(tensor)[i] = om_random_uniform(key, i, low, high);
    }
    return tensor;
}

static inline om_value *random_constant(om_context *ctx, dice *d, om_shape shape, float low,
                                        float high) {
    om_tensor *tensor = random_tensor(d, shape, OM_NCHW, low, high);
    om_value *value = om_constant(ctx, tensor);
    om_tensor_release(tensor);
    return value;
}

static inline om_value *random_norm(om_context *ctx, dice *d, om_value *x) {
    om_value *p[4];
    for (int i = 0; i < 4; i++) {
        p[i] = random_constant(ctx, d, OM_SHAPE(om_value_dims(x)[OM_C]), i == 3 ? 0.5F : -1, 1);
    }
    return om_batch_norm(ctx, x, p[0], p[1], p[2], p[3], OM_BATCH_NORM(.epsilon = 0.01));
}

/* The largest difference, over the largest expected magnitude or 1. Infinite unless the shapes, the
 * NaNs and the infinities all match. */
static inline double relative_error(const om_tensor *expected, const om_tensor *got) {
    if (!om_shape_equal(&expected->shape, &got->shape)) {
        return INFINITY;
    }
    double scale = 1;
    double worst = 0;
    size_t count = om_tensor_count(expected);
    for (size_t i = 0; i < count; i++) {
        double want = floats(expected)[i];
        double have = floats(got)[i];
        if (isfinite(want) && isfinite(have)) {
            scale = fmax(scale, fabs(want));
            worst = fmax(worst, fabs(want - have));
        } else if (want != have && !(isnan(want) && isnan(have))) {
            return INFINITY;
        }
    }
    return worst / scale;
}

#endif
