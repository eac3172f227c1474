/* The built-in cases. Each is a C function of ops that draws its own operands. */
#ifndef OM_TASKS_VERIFY_BUILT_IN_CASES_H
#define OM_TASKS_VERIFY_BUILT_IN_CASES_H

#include "core/shape.h"

#include <ommat/derivatives.h>
#include <ommat/ops.h>
#include <ommat/verify.h>

enum { OM_MOST_CASE_VALUES = 16 };

typedef struct om_sketch om_sketch;
typedef void om_case_fn(om_sketch *sketch);

/* Zero means 1, and for the width the height. Padding keeps the size at stride 1. */
typedef struct om_layer_sizes {
    int32_t in, out, height, width, window, stride, dilation, groups, batch;
} om_layer_sizes;

/* A list of them ends with one that has no name. */
typedef struct om_built_in {
    const char *name;
    om_case_fn *build; /* NULL for its family's. */
    om_layer_sizes sizes;
    int variant; /* These four are for build. */
    om_value *(*unary)(om_context *ctx, om_value *x);
    om_value *(*binary)(om_context *ctx, om_value *a, om_value *b);
    om_value *(*reduce)(om_context *ctx, om_value *x, const om_reduce_options *options);
    bool nightly;
    bool is_int8;      /* Its family's. */
    bool rounds_often; /* Of an int8 case: its bytes may be far from those of the float ops. */
} om_built_in;

typedef struct om_case_family {
    const char *name;
    const om_built_in *cases;
    om_case_fn *build;
    bool is_int8;
} om_case_family;

/* Ends with one that has no name. */
extern const om_case_family om_case_families[];

extern const om_built_in om_arithmetic_cases[], om_activation_cases[], om_reduction_cases[],
    om_norm_cases[], om_loss_cases[], om_movement_cases[], om_pool_cases[], om_matmul_cases[],
    om_conv_cases[], om_block_cases[], om_int8_conv_cases[], om_int8_cases[];

om_case_fn om_conv_case, om_conv_input_grad_case, om_conv_filter_grad_case, om_int8_conv_case;

/* By its "FAMILY/NAME", with what it takes from its family filled in. */
om_status om_find_built_in(const char *name, om_built_in *found);

/* A case while it is traced. Failures stick to ctx. */
struct om_sketch {
    om_context *ctx;
    const om_built_in *spec;
    om_layer_sizes sizes; /* With the defaults filled in. */
    uint64_t key, draws;
    om_value *outputs[OM_MOST_CASE_VALUES];
    int output_count;
    om_tape *tape;
    int taped;
};

/* Uniform in [low, high). Give each draw its own statement: C leaves argument order open. A
 * variable is read on each run, as an input is. */
om_value *om_draw_variable(om_sketch *sketch, om_shape shape, om_dtype dtype, float low,
                           float high);
om_value *om_draw_constant(om_sketch *sketch, om_shape shape, om_dtype dtype, float low,
                           float high);

/* A variable of floats whose products, summed this many at a time with those of depth 1, have a
 * variance of 1; and the same as a constant. */
om_value *om_draw_input(om_sketch *sketch, om_shape shape, int64_t depth);
om_value *om_draw_weights(om_sketch *sketch, om_shape shape, int64_t depth);

/* Makes value an output. */
void om_show(om_sketch *sketch, om_value *value);

/* Between the two, write y: it is shown, with the gradients of the values for a drawn one of y. */
void om_watch(om_sketch *sketch, int count, om_value *const *values);
void om_show_with_gradients(om_sketch *sketch, om_value *y);

om_shape om_layer_input_shape(const om_layer_sizes *sizes);
om_shape om_layer_filter_shape(const om_layer_sizes *sizes);
om_conv2d_options om_layer_options(const om_layer_sizes *sizes);

#endif
