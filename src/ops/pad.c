/* Borders. A constant one is an op of its own; the others are resamplings. */
#include "core/options.h"
#include "ops/composite.h"
#include "ops/movement.h"
#include "ops/resample.h"

#include <ommat/ops.h>

OM_ENDS_WITH(om_pad_options, value);

static om_shape padded_shape(const om_shape *x, const om_pad_attrs *attrs) {
    om_shape shape = *x;
    for (int axis = 0; axis < shape.rank; axis++) {
        shape.dims[axis] += attrs->before[axis] + attrs->after[axis];
    }
    return shape;
}

static om_status infer(const om_node *node, om_shape *shape) {
    *shape = padded_shape(&node->in[0]->shape, node->attrs);
    return OM_OK;
}

static om_value *pad_with_zeros(om_context *ctx, const om_node *node, om_value *seed, int sign) {
    om_pad_attrs attrs = *(const om_pad_attrs *)node->attrs;
    attrs.value = 0;
    for (int axis = 0; axis < OM_MAX_RANK; axis++) {
        attrs.before[axis] *= sign;
        attrs.after[axis] *= sign;
    }
    return om_bind(ctx, &(om_node){.op = &om_op_pad, .in = {seed}, .attrs = &attrs});
}

static om_value *jvp(om_context *ctx, const om_node *node, int input, om_value *seed) {
    (void)input;
    return pad_with_zeros(ctx, node, seed, 1);
}

static om_value *vjp(om_context *ctx, const om_node *node, int input, om_value *seed) {
    (void)input;
    return pad_with_zeros(ctx, node, seed, -1);
}

const om_op om_op_pad = {
    .name = "pad",
    .required_inputs = 1,
    .any_layout = OM_IN(0),
    .own_layout = OM_IN(0),
    .attrs_size = sizeof(om_pad_attrs),
    .infer = infer,
    .jvp = jvp,
    .vjp = vjp,
};

static om_status check_amounts(const om_shape *x, int axis, const om_pad_options *options) {
    int32_t before = options->before[axis];
    int32_t after = options->after[axis];
    if (!before && !after) {
        return OM_OK;
    }
    if (axis >= x->rank) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "the input %s has no axis %d", om_shape_format(x).text,
                       axis);
    }
    int64_t length = x->dims[axis];
    bool reflects = options->border == OM_BORDER_REFLECT;
    if (length + before + after < 0 || (reflects && (before >= length || after >= length))) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "axis %d of the input %s is too short to %s by %d and %d",
                       axis, om_shape_format(x).text, reflects ? "reflect" : "pad", before, after);
    }
    return OM_OK;
}

static om_status read_options(const om_context *ctx, const om_value *x, const om_pad_options *given,
                              om_pad_attrs *attrs, om_border *border) {
    om_pad_options options;
    OM_TRY(om_options_read(&options, sizeof options, given));
    OM_TRY(om_options_check_reserved(options.reserved));
    OM_TRY(om_check_float(ctx, x));
    *border = options.border;
    if (*border != OM_BORDER_CONSTANT && *border != OM_BORDER_REFLECT &&
        *border != OM_BORDER_REPLICATE) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "unknown border %d", (int)*border);
    }
    if (*border != OM_BORDER_CONSTANT && options.value != 0) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "only a constant border takes a value");
    }
    attrs->value = options.value;
    for (int axis = 0; axis < OM_MAX_RANK; axis++) {
        OM_TRY(check_amounts(&x->shape, axis, &options));
        attrs->before[axis] = options.before[axis];
        attrs->after[axis] = options.after[axis];
    }
    return OM_OK;
}

om_value *om_pad(om_context *ctx, om_value *x, const om_pad_options *options) {
    om_pad_attrs attrs = {0};
    om_border border = OM_BORDER_CONSTANT;
    if (!om_context_usable(ctx) ||
        !om_context_accept(ctx, read_options(ctx, x, options, &attrs, &border), om_op_pad.name)) {
        return NULL;
    }
    if (border == OM_BORDER_CONSTANT || x->shape.rank == 0) {
        return om_bind(ctx, &(om_node){.op = &om_op_pad, .in = {x}, .attrs = &attrs});
    }
    om_shape shape = padded_shape(&x->shape, &attrs);
    return om_resample(ctx, om_op_pad.name, x,
                       border == OM_BORDER_REFLECT ? OM_RESAMPLE_REFLECT : OM_RESAMPLE_REPLICATE,
                       &shape, attrs.before);
}
