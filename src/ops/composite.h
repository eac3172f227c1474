/* Checks for an op that is made of others, whose messages would otherwise name one of its parts. */
#ifndef OM_OPS_COMPOSITE_H
#define OM_OPS_COMPOSITE_H

#include "graph/context.h"

/* Fails unless x is a floating-point value of ctx. */
static inline om_status om_check_float(const om_context *ctx, const om_value *x) {
    OM_TRY(om_context_check_value(ctx, x));
    return om_dtype_is_float(x->dtype)
               ? OM_OK
               : OM_FAIL(OM_ERROR_ARGUMENT, "the input %s %s is not floating-point",
                         om_dtype_name(x->dtype), om_shape_format(&x->shape).text);
}

/* Opens the composite if x is such a value, and else fails ctx under name. */
static inline bool om_composite_open_on(om_context *ctx, const char *name, const om_value *x) {
    bool accepted = om_context_usable(ctx) && om_context_accept(ctx, om_check_float(ctx, x), name);
    if (accepted) {
        om_composite_open(ctx);
    }
    return accepted;
}

#endif
