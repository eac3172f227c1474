#include "formats/onnx/call.h"

#include "core/error.h"

#include <stdarg.h>
#include <stdio.h>

om_value *om_call_refuse(om_call *call, const char *format, ...) {
    char cause[OM_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    return om_context_fail(call->ctx, OM_FAIL(OM_ERROR_ARGUMENT, "%s", cause),
                           call->node->op->name);
}

om_value *om_call_lacks(om_call *call, const char *what) {
    return om_context_fail(call->ctx, OM_FAIL(OM_ERROR_UNSUPPORTED, "not supported: %s", what),
                           call->node->op->name);
}

int64_t om_known_int(const om_tensor *tensor, int64_t index) {
    int64_t number = 0;
    om_set_number(&number, OM_I64, 0, om_known_at(tensor, index));
    return tensor->dtype == OM_I64 ? ((const int64_t *)tensor->data)[index] : number;
}

om_value *om_call_arg(om_call *call, int input) {
    return om_call_has(call, input)
               ? om_term_value(call->evaluation, call->ctx, &call->in[input], call->numbers)
               : NULL;
}

om_value *om_call_bytes(om_call *call, int input) {
    int32_t type = om_call_has(call, input) ? call->in[input].type : 0;
    return type == OM_ONNX(INT8) || type == OM_ONNX(UINT8)
               ? om_term_value(call->evaluation, call->ctx, &call->in[input],
                               om_onnx_type_of(type)->dtype)
               : om_call_arg(call, input);
}

const Onnx__AttributeProto *om_call_attribute(const om_call *call, const char *name) {
    return name ? om_onnx_attribute_of(call->node->proto, name) : NULL;
}

int64_t om_call_int(const om_call *call, const char *name, int64_t otherwise) {
    const Onnx__AttributeProto *attribute = om_call_attribute(call, name);
    return attribute ? attribute->i : otherwise;
}

double om_call_float(const om_call *call, const char *name, double otherwise) {
    const Onnx__AttributeProto *attribute = om_call_attribute(call, name);
    return attribute ? attribute->f : otherwise;
}

int om_call_choice(om_call *call, const char *name, const char *const *words) {
    const Onnx__AttributeProto *attribute = om_call_attribute(call, name);
    if (!attribute || !attribute->s.len) {
        return 0;
    }
    for (int i = 0; words[i]; i++) {
        if (strlen(words[i]) == attribute->s.len &&
            memcmp(words[i], attribute->s.data, attribute->s.len) == 0) {
            return i;
        }
    }
    om_call_refuse(call, "its %s, '%.*s', is unknown", name,
                   (int)om_min((int64_t)attribute->s.len, 80), (const char *)attribute->s.data);
    return 0;
}

om_ints om_call_ints(om_call *call, int input, const char *name) {
    const Onnx__AttributeProto *attribute = om_call_attribute(call, name);
    const om_tensor *tensor = om_call_has(call, input) ? call->in[input].known : NULL;
    int64_t count = tensor      ? om_shape_count(&tensor->shape)
                    : attribute ? (int64_t)attribute->n_ints
                                : 0;
    om_ints list = {.given = tensor || attribute};
    if (count > (int64_t)OM_COUNT(list.at)) {
        om_call_refuse(call, "a list of %" PRId64 " numbers is past the limit of %d dimensions",
                       count, OM_MAX_RANK);
        return list;
    }
    for (; list.count < count; list.count++) {
        list.at[list.count] =
            tensor ? om_known_int(tensor, list.count) : attribute->ints[list.count];
    }
    return list;
}

double om_call_number(om_call *call, int input, const char *name, double otherwise) {
    const om_tensor *tensor = om_call_has(call, input) ? call->in[input].known : NULL;
    if (tensor && om_shape_count(&tensor->shape) != 1) {
        om_call_refuse(call, "input %d is %s, not one number", input,
                       om_shape_format(&tensor->shape).text);
        return otherwise;
    }
    return tensor ? om_known_at(tensor, 0) : om_call_float(call, name, otherwise);
}

int om_call_axis(om_call *call, int64_t axis, int rank) {
    if (axis < -rank || axis >= rank) {
        om_call_refuse(call, "there is no axis %" PRId64 " at rank %d", axis, rank);
        return 0;
    }
    return (int)(axis < 0 ? axis + rank : axis);
}

uint32_t om_call_axes(om_call *call, const om_ints *axes, int rank) {
    uint32_t mask = 0;
    for (int i = 0; i < axes->count; i++) {
        int axis = om_call_axis(call, axes->at[i], rank);
        if (mask & OM_AXIS(axis)) {
            om_call_refuse(call, "axis %d is listed twice", axis);
        }
        mask |= OM_AXIS(axis);
    }
    return mask;
}

om_tensor *om_call_tensor(om_call *call, om_dtype dtype, om_shape shape) {
    om_tensor *tensor = NULL;
    if (om_call_ok(call)) {
        om_context_accept(call->ctx, om_evaluation_tensor(call->evaluation, &shape, dtype, &tensor),
                          call->node->op->name);
    }
    return tensor;
}

om_tensor *om_call_result(om_call *call, int output, int32_t type, om_shape shape) {
    om_tensor *tensor = om_call_tensor(call, om_onnx_type_of(type)->dtype, shape);
    if (tensor && output < call->node->outputs.count) {
        call->out[output] = om_known_term(type, tensor);
    }
    return tensor;
}

om_shape om_shape_along(int64_t count, int axis, int rank) {
    om_shape shape = {rank, {0}};
    for (int i = 0; i < rank; i++) {
        shape.dims[i] = i == axis ? count : 1;
    }
    return shape;
}

om_value *om_call_positions(om_call *call, int64_t count, int axis, int rank) {
    om_tensor *tensor = om_call_tensor(call, call->numbers, om_shape_along(count, axis, rank));
    for (int64_t i = 0; tensor && i < count; i++) {
        om_set_number(tensor->data, tensor->dtype, i, (double)i);
    }
    return om_constant(call->ctx, tensor);
}

om_value *om_move_axis(om_context *ctx, om_value *x, int from, int to) {
    int axes[OM_MAX_RANK] = {0};
    for (int axis = 0, next = 0; axis < om_value_rank(x); axis++) {
        next += next == from;
        axes[axis] = axis == to ? from : next++;
    }
    return from == to ? x : om_transpose(ctx, x, om_value_rank(x), axes);
}
