/* Values written out as numbers, and tests that run once on each device. */
#ifndef OM_TESTS_OPS_NUMBERS_H
#define OM_TESTS_OPS_NUMBERS_H

#include "support/gpu.h"

typedef struct number_list {
    size_t count;
    const double *at;
} number_list;

#define NUMBERS(...)                                                                               \
    (&(number_list){sizeof((double[]){__VA_ARGS__}) / sizeof(double), (double[]){__VA_ARGS__}})

static inline om_tensor *tensor_of(om_shape shape, om_dtype dtype, const number_list *numbers) {
    om_tensor *tensor = NULL;
    assert_ok(om_tensor_new_typed(&shape, dtype, OM_NCHW, &tensor));
    assert_true(!numbers || numbers->count == om_tensor_count(tensor));
    for (size_t i = 0; numbers && i < numbers->count; i++) {
        om_set_number(tensor->data, dtype, (int64_t)i, numbers->at[i]);
    }
    return tensor;
}

/* Zeros if numbers is NULL. */
static inline om_value *value_of(om_context *ctx, om_shape shape, om_dtype dtype,
                                 const number_list *numbers) {
    om_tensor *tensor = tensor_of(shape, dtype, numbers);
    om_value *value = om_constant(ctx, tensor);
    om_tensor_release(tensor);
    return value;
}

static inline om_tensor *contents_of(om_context *ctx, om_value *value) {
    om_tensor *tensor = NULL;
    assert_ok(om_read(ctx, value, OM_NCHW, &tensor));
    return tensor;
}

/* Each to a few roundings of its own size, so zeros are exact. */
static inline void check_numbers(om_context *ctx, om_value *value, const number_list *wanted,
                                 int line) {
    om_tensor *tensor = contents_of(ctx, value);
    assert_int_equal(om_tensor_count(tensor), wanted->count);
    for (size_t i = 0; i < wanted->count; i++) {
        double want = wanted->at[i];
        double got = om_number_at(tensor->data, tensor->dtype, (int64_t)i);
        if (isfinite(want) ? !(fabs(got - want) <= 2e-6 * fabs(want))
                           : got != want && !(isnan(got) && isnan(want))) {
            fail_msg("line %d: element %zu is %.9g, not %.9g", line, i, got, want);
        }
    }
    om_tensor_release(tensor);
}

#define assert_numbers(ctx, value, ...) check_numbers(ctx, value, NUMBERS(__VA_ARGS__), __LINE__)

/* The gradient of the sum of y, for a tape with one input. */
static inline om_value *slope_of(om_context *ctx, om_tape *tape, om_value *y) {
    om_value *gradient = NULL;
    om_grad(ctx, tape, om_sum(ctx, y, NULL), 1, &gradient);
    return gradient;
}

/* A test's state starts as a device's name, and is a context on that device while it runs. */
static inline int open_device(void **state) {
    om_context *ctx = NULL;
    om_status status = om_context_create(OM_DEVICE(.device = *state), &ctx);
    *state = ctx;
    return (int)status;
}

static inline int close_device(void **state) {
    om_context_destroy(*state);
    return 0;
}

#define ON_DEVICE(test, device)                                                                    \
    { #test " on " device, test, open_device, close_device, device }
/* Without a GPU, the default device runs it again. */
#define ON_EVERY_DEVICE(test)                                                                      \
    ON_DEVICE(test, "reference"), ON_DEVICE(test, "cpu"), {                                        \
#test " on the GPU", test, open_device, close_device, (void *)gpu_under_test()             \
    }

#endif
