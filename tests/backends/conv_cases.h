/* Convolutions to test, for the forward op and its gradients alike. */
#ifndef OM_TESTS_BACKENDS_CONV_CASES_H
#define OM_TESTS_BACKENDS_CONV_CASES_H

#include "backends/compare.h"
#include "backends/cpu/conv_plan.h"

/* Of the largest output, for operands in [-1, 1]. A wrong tap or tile is wrong by about 0.1. */
static const double tolerance = 2e-5;

typedef struct conv_case {
    om_shape input, filter;
    om_conv2d_options options;
    bool bias, norm, residual, shortcut, relu, filter_is_input, rounds_sums;
    dice data;
} conv_case;

/* The extreme stride of degenerate_case is past a GPU's limit. */
static inline bool window_suits_gpu(const om_conv2d_options *options) {
    return options->stride[0] < INT32_MAX;
}

/* Whether an algorithm serves only the input gradient of a strided convolution. */
bool needs_spread(const om_conv_algorithm *algorithm);

/* Whether a comparison's algorithm is one of Winograd's forms in bf16. */
static inline bool rounds_sums(const char *algorithm) {
    return strstr(algorithm, "bf16") && !strstr(algorithm, "direct") &&
           !strstr(algorithm, "scatter");
}

int32_t usual_stride(const om_conv_algorithm *algorithm);
int64_t usual_window(const om_conv_algorithm *algorithm);

/* Shapes and options to which the algorithm often applies. */
conv_case draw_case(dice *d, const om_conv_algorithm *algorithm);

/* Empty tensors and extreme windows; NULL past the last. */
const conv_case *degenerate_case(size_t index);

/* One of those that a convolution can take on. */
om_value *random_activation(om_context *ctx, dice *d, om_value *x);

/* Those under test that have the algorithm. They come first. */
int instruction_set_count(const char *algorithm);

/* For the algorithm that skips zeros, makes none, some or most of the elements zeros. */
void thin_for(const char *algorithm, dice *d, om_tensor *tensor);

#endif
