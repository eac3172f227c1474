/* Dropout, and the generator that it draws from. */
#include "ops/composite.h"
#include "ops/discrete.h"

#include <ommat/ops.h>

const om_op om_op_advance = {
    .name = "advance",
    .required_inputs = 1,
    .infer = om_first_input_shape,
    .infer_dtype = om_first_input_dtype,
};

const om_op om_op_dropout = {
    .name = "dropout",
    .required_inputs = 2,
    .any_layout = OM_IN(0),
    .attrs_size = sizeof(double),
    .infer = om_first_input_shape,
    .infer_dtype = om_first_input_dtype,
    .jvp = om_linear_jvp,
    .vjp = om_linear_jvp,
    .reads = {OM_IN(1)},
};

om_dropout_mask om_dropout_mask_of(const om_node *node, const void *generator) {
    const uint64_t *state = generator;
    double rate = *(const double *)node->attrs;
    return (om_dropout_mask){
        .key = om_random_bits(state[OM_GENERATOR_SEED], state[OM_GENERATOR_COUNTER]),
        .threshold = (uint64_t)(rate * 0x1p53),
        .scale = rate < 1 ? 1 / (1 - rate) : 0,
    };
}

static om_status check(const om_context *ctx, const om_value *x, double rate,
                       const om_tensor *generator) {
    OM_TRY(om_check_float(ctx, x));
    if (!(rate >= 0 && rate <= 1)) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "the rate is %g; it must be from 0 to 1", rate);
    }
    if (!generator) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "the generator is NULL");
    }
    if (generator->dtype != OM_I64 ||
        !om_shape_equal(&generator->shape, &OM_SHAPE(OM_GENERATOR_LENGTH))) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "the generator is %s %s, not i64 [2]",
                       om_dtype_name(generator->dtype), om_shape_format(&generator->shape).text);
    }
    return OM_OK;
}

om_value *om_dropout(om_context *ctx, om_value *x, double rate, om_tensor *generator) {
    if (!om_context_usable(ctx) ||
        !om_context_accept(ctx, check(ctx, x, rate, generator), om_op_dropout.name)) {
        return NULL;
    }
    om_composite_open(ctx);
    om_value *state = om_variable(ctx, generator);
    om_value *y = om_bind(ctx, &(om_node){.op = &om_op_dropout, .in = {x, state}, .attrs = &rate});
    om_assign(ctx, generator, om_bind(ctx, &(om_node){.op = &om_op_advance, .in = {state}}));
    return om_composite_close(ctx, y);
}
