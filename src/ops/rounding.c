/* Rounding to whole numbers. */
#include "graph/context.h"
#include "ops/elementwise.h"

#include <ommat/ops.h>

#include <math.h>

static double floor_of(const double *x) {
    return floor(x[0]);
}

const om_op om_op_floor = {
    OM_ELEMENTWISE("floor", 1, OM_ELEMENT_FLOOR, floor_of),
    .flat_inputs = OM_IN(0),
};

om_value *om_floor(om_context *ctx, om_value *x) {
    return om_bind(ctx, &(om_node){.op = &om_op_floor, .in = {x}});
}

static double nearest_to(const double *x) {
    return nearbyint(x[0]);
}

const om_op om_op_round = {
    OM_ELEMENTWISE("round", 1, OM_ELEMENT_ROUND, nearest_to),
    .flat_inputs = OM_IN(0),
};

om_value *om_round(om_context *ctx, om_value *x) {
    return om_bind(ctx, &(om_node){.op = &om_op_round, .in = {x}});
}
