#include "ops/reduce.h"

#include "graph/context.h"

om_value *om_sum_to(om_context *ctx, om_value *x, const om_shape *shape) {
    if (!x || om_shape_equal(&x->shape, shape)) {
        return x;
    }
    return om_context_fail(ctx, OM_FAIL(OM_ERROR_UNSUPPORTED, "no reduction is defined"), "sum");
}
