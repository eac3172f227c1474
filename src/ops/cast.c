/* Changing the element type. */
#include "graph/context.h"
#include "ops/discrete.h"
#include "ops/elementwise.h"

#include <ommat/ops.h>

/* The attribute is the new type. */
static om_status infer_dtype(const om_node *node, om_dtype *dtype) {
    *dtype = *(const om_dtype *)node->attrs;
    return om_dtype_is_known(*dtype)
               ? OM_OK
               : OM_FAIL(OM_ERROR_UNSUPPORTED, "unknown element type %d", (int)*dtype);
}

static om_value *vjp(om_context *ctx, const om_node *node, int input, om_value *seed) {
    return om_cast(ctx, seed, node->in[input]->dtype);
}

const om_op om_op_cast = {
    .name = "cast",
    .required_inputs = 1,
    .attrs_size = sizeof(om_dtype),
    .infer = om_elementwise_infer,
    .infer_dtype = infer_dtype,
    .jvp = om_linear_jvp,
    .vjp = vjp,
};

om_value *om_cast(om_context *ctx, om_value *x, om_dtype dtype) {
    return om_bind(ctx, &(om_node){.op = &om_op_cast, .in = {x}, .attrs = &dtype});
}
