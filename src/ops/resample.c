#include "ops/resample.h"

#include "core/arithmetic.h"
#include "core/options.h"
#include "ops/composite.h"

#include <ommat/ops.h>

#include <stdlib.h>

OM_ENDS_WITH(om_resize2d_options, align_corners);

/* The position is a fraction of integers, so a whole one is known exactly. */
static om_sources between(int64_t numerator, int64_t denominator, int64_t last) {
    int64_t first = om_min(numerator / denominator, last);
    double share = first < last ? (double)(numerator % denominator) / (double)denominator : 0;
    return (om_sources){first, share > 0 ? 2 : 1, {1 - share, share}};
}

om_sources om_sources_of(const om_resample_attrs *attrs, int axis, int64_t output) {
    const om_resample_axis *along = &attrs->axes[axis];
    int64_t last = along->inputs - 1;
    int64_t at = output - along->before;
    if (om_resample_keeps(along) || attrs->method == OM_RESAMPLE_REPLICATE) {
        return between(om_max(0, at), 1, last);
    }
    if (attrs->method == OM_RESAMPLE_REFLECT) {
        return between(last - llabs(last - llabs(at)), 1, last);
    }
    if (attrs->method == OM_RESAMPLE_NEAREST) {
        /* Rounded as in PyTorch, or a model from there would now and then get the next pixel. */
        float ratio = (float)along->inputs / (float)along->outputs;
        return between((int64_t)((float)at * ratio), 1, last);
    }
    if (attrs->method == OM_RESAMPLE_LINEAR_CORNERS) {
        return between(at * last, om_max(1, along->outputs - 1), last);
    }
    return between(om_max(0, (2 * at + 1) * along->inputs - along->outputs), 2 * along->outputs,
                   last);
}

static om_status infer(const om_node *node, om_shape *shape) {
    const om_resample_axis *axes = ((const om_resample_attrs *)node->attrs)->axes;
    *shape = node->in[0]->shape;
    for (int axis = 0; axis < shape->rank; axis++) {
        shape->dims[axis] = node->op == &om_op_resample ? axes[axis].outputs : axes[axis].inputs;
    }
    return OM_OK;
}

static om_value *vjp(om_context *ctx, const om_node *node, int input, om_value *seed) {
    (void)input;
    const om_op *op = node->op == &om_op_resample ? &om_op_unresample : &om_op_resample;
    return om_bind(ctx, &(om_node){.op = op, .in = {seed}, .attrs = node->attrs});
}

#define RESAMPLING(op_name)                                                                        \
    .name = (op_name), .required_inputs = 1, .any_layout = OM_IN(0),                               \
    .attrs_size = sizeof(om_resample_attrs), .infer = infer, .jvp = om_linear_jvp, .vjp = vjp

const om_op om_op_resample = {RESAMPLING("resample")};
const om_op om_op_unresample = {RESAMPLING("unresample")};

static om_status check_resampling(const om_value *x, const om_shape *shape) {
    OM_TRY(om_shape_check(shape));
    for (int axis = 0; axis < shape->rank; axis++) {
        if (x->shape.dims[axis] == 0 && shape->dims[axis] > 0) {
            return OM_FAIL(OM_ERROR_ARGUMENT, "the input %s has nothing to fill axis %d of %s with",
                           om_shape_format(&x->shape).text, axis, om_shape_format(shape).text);
        }
    }
    return OM_OK;
}

om_value *om_resample(om_context *ctx, const char *name, om_value *x, om_resampling method,
                      const om_shape *shape, const int64_t *before) {
    om_context_accept(ctx, check_resampling(x, shape), name);
    om_resample_attrs attrs = {.method = method};
    for (int axis = 0; axis < shape->rank; axis++) {
        attrs.axes[axis] =
            (om_resample_axis){x->shape.dims[axis], shape->dims[axis], before ? before[axis] : 0};
    }
    return om_bind(ctx, &(om_node){.op = &om_op_resample, .in = {x}, .attrs = &attrs});
}

static om_status resize_method(const om_context *ctx, const om_value *x,
                               const om_resize2d_options *given, om_resampling *method) {
    om_resize2d_options options;
    OM_TRY(om_options_read(&options, sizeof options, given));
    OM_TRY(om_check_float(ctx, x));
    if (x->shape.rank != 4) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "the input %s must have 4 dimensions",
                       om_shape_format(&x->shape).text);
    }
    if (options.interpolation == OM_BILINEAR) {
        *method = options.align_corners ? OM_RESAMPLE_LINEAR_CORNERS : OM_RESAMPLE_LINEAR;
        return OM_OK;
    }
    if (options.interpolation != OM_NEAREST) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "unknown interpolation %d", (int)options.interpolation);
    }
    *method = OM_RESAMPLE_NEAREST;
    return options.align_corners ? OM_FAIL(OM_ERROR_ARGUMENT, "align_corners needs OM_BILINEAR")
                                 : OM_OK;
}

om_value *om_resize2d(om_context *ctx, om_value *x, int64_t height, int64_t width,
                      const om_resize2d_options *options) {
    const char *name = "resize2d";
    om_resampling method = OM_RESAMPLE_NEAREST;
    if (!om_context_usable(ctx) ||
        !om_context_accept(ctx, resize_method(ctx, x, options, &method), name)) {
        return NULL;
    }
    om_shape shape = OM_SHAPE(x->shape.dims[OM_N], x->shape.dims[OM_C], height, width);
    return om_resample(ctx, name, x, method, &shape, NULL);
}
