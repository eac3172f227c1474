/* What the tests of modules share. */
#ifndef OM_TESTS_NN_FIXTURES_H
#define OM_TESTS_NN_FIXTURES_H

#include "support/tensors.h"

static inline om_module *new_root(uint64_t seed, om_dtype dtype) {
    om_module *root = NULL;
    assert_ok(om_module_create(OM_MODULE(.seed = seed, .dtype = dtype), &root));
    return root;
}

static inline om_context *new_context(const char *device) {
    om_context *ctx = NULL;
    assert_ok(om_context_create(OM_DEVICE(.device = device), &ctx));
    return ctx;
}

static inline om_tensor *contents(om_context *ctx, om_value *value) {
    om_tensor *tensor = NULL;
    assert_ok(om_read(ctx, value, OM_NCHW, &tensor));
    return tensor;
}

static inline double element(const om_tensor *tensor, size_t index) {
    return om_number_at(tensor->data, tensor->dtype, (int64_t)index);
}

static inline bool same_bits(const om_tensor *a, const om_tensor *b) {
    return om_shape_equal(&a->shape, &b->shape) && a->dtype == b->dtype &&
           memcmp(a->data, b->data, om_tensor_bytes(a)) == 0;
}

static inline void assert_near(double got, double expected, double tolerance) {
    if (!(fabs(got - expected) <= tolerance)) {
        fail_msg("%.17g is not within %g of %.17g", got, tolerance, expected);
    }
}

static inline void assert_says(const char *message, const char *words) {
    if (!message || !strstr(message, words)) {
        fail_msg("\"%s\" lacks \"%s\"", message ? message : "no error", words);
    }
}

/* Destroys ctx, which must have failed with these words. */
static inline void assert_context_failed(om_context *ctx, const char *words) {
    assert_says(om_context_error(ctx), words);
    om_context_destroy(ctx);
}

#endif
