/* Ops that move elements. Those that take every type copy bytes, since a double cannot hold every
 * integer. */
#include "ops/movement.h"
#include "backends/reference/formulas.h"
#include "backends/reference/places.h"
#include "ops/resample.h"

/* -1 outside the value. */
static int64_t index_in(const om_value *value, const int64_t *at) {
    int64_t index = 0;
    for (int axis = 0; axis < value->shape.rank; axis++) {
        if (at[axis] < 0 || at[axis] >= value->shape.dims[axis]) {
            return -1;
        }
        index = index * value->shape.dims[axis] + at[axis];
    }
    return value->layout == OM_NHWC
               ? om_index_of(&value->shape, OM_NHWC, om_place_of(&value->shape, OM_NCHW, index))
               : index;
}

/* Turns an output's coordinates into those of its source, and returns which input that is. */
typedef int source_fn(const om_node *node, int64_t *at);

static void copy_from(source_fn *source, const om_node *node, const om_operands *operands) {
    size_t bytes = om_dtype_bytes(node->out->dtype);
    for (int64_t index = om_shape_count(&node->out->shape) - 1; index >= 0; index--) {
        int64_t at[OM_MAX_RANK] = {0};
        om_coordinates_of(&node->out->shape, index, at);
        char *to = (char *)operands->out + index_in(node->out, at) * bytes;
        int input = source ? source(node, at) : 0;
        memcpy(to, (const char *)operands->in[input] + index_in(node->in[input], at) * bytes,
               bytes);
    }
}

static void reshape(const om_step *step, const om_operands *operands) {
    memmove(operands->out, operands->in[0], om_value_bytes(step->node->out));
}

static void relayout(const om_step *step, const om_operands *operands) {
    if (step->node->in[0]->layout == step->node->out->layout) {
        reshape(step, operands);
    } else {
        copy_from(NULL, step->node, operands);
    }
}

static int transpose_source(const om_node *node, int64_t *at) {
    int64_t out[OM_MAX_RANK];
    memcpy(out, at, sizeof out);
    for (int axis = 0; axis < node->out->shape.rank; axis++) {
        at[((const om_transpose_attrs *)node->attrs)->axes[axis]] = out[axis];
    }
    return 0;
}

static void transpose(const om_step *step, const om_operands *operands) {
    copy_from(transpose_source, step->node, operands);
}

static int slice_source(const om_node *node, int64_t *at) {
    const om_slice_attrs *attrs = node->attrs;
    at[attrs->axis] = attrs->start + at[attrs->axis] * attrs->step;
    return 0;
}

static void slice(const om_step *step, const om_operands *operands) {
    copy_from(slice_source, step->node, operands);
}

static int concat_source(const om_node *node, int64_t *at) {
    int64_t axis = *(const int64_t *)node->attrs;
    int input = 0;
    for (; at[axis] >= node->in[input]->shape.dims[axis]; input++) {
        at[axis] -= node->in[input]->shape.dims[axis];
    }
    return input;
}

static void concat(const om_step *step, const om_operands *operands) {
    copy_from(concat_source, step->node, operands);
}

static double unslice(const om_node *node, const float *const *in, int64_t index) {
    const om_slice_attrs *attrs = node->attrs;
    int64_t at[OM_MAX_RANK] = {0};
    om_coordinates_of(&node->out->shape, index, at);
    int64_t distance = at[attrs->axis] - attrs->start;
    at[attrs->axis] = distance % attrs->step ? -1 : distance / attrs->step;
    int64_t from = index_in(node->in[0], at);
    return from < 0 ? 0 : om_input_at(node, in, 0, from);
}

static double pad(const om_node *node, const float *const *in, int64_t index) {
    const om_pad_attrs *attrs = node->attrs;
    int64_t at[OM_MAX_RANK] = {0};
    om_coordinates_of(&node->out->shape, index, at);
    for (int axis = 0; axis < OM_MAX_RANK; axis++) {
        at[axis] -= attrs->before[axis];
    }
    int64_t from = index_in(node->in[0], at);
    return from < 0 ? attrs->value : om_input_at(node, in, 0, from);
}

/* The weighted sum over this axis and the later ones. index is the input's, over the earlier. */
// NOLINTNEXTLINE(misc-no-recursion): as deep as the rank.
static double blend(const om_node *node, const float *const *in, const int64_t *at, int axis,
                    int64_t index) {
    const om_shape *shape = &node->in[0]->shape;
    if (axis == shape->rank) {
        return om_input_at(node, in, 0, index);
    }
    const om_resample_attrs *attrs = node->attrs;
    if (om_resample_keeps(&attrs->axes[axis])) {
        return blend(node, in, at, axis + 1, index * shape->dims[axis] + at[axis]);
    }
    double sum = 0;
    for (int64_t i = 0; i < shape->dims[axis]; i++) {
        bool forward = node->op == &om_op_resample;
        om_sources sources = om_sources_of(attrs, axis, forward ? at[axis] : i);
        int64_t tap = (forward ? i : at[axis]) - sources.first;
        if (tap >= 0 && tap < sources.count) {
            sum +=
                sources.weights[tap] * blend(node, in, at, axis + 1, index * shape->dims[axis] + i);
        }
    }
    return sum;
}

static double resample(const om_node *node, const float *const *in, int64_t index) {
    int64_t at[OM_MAX_RANK] = {0};
    om_coordinates_of(&node->out->shape, index, at);
    return blend(node, in, at, 0, 0);
}

const om_formula_entry om_movement_formulas[] = {
    {.op = &om_op_reshape, .run = reshape},
    {.op = &om_op_relayout, .run = relayout},
    {.op = &om_op_transpose, .run = transpose},
    {.op = &om_op_slice, .run = slice},
    {.op = &om_op_unslice, .formula = unslice},
    {.op = &om_op_concat, .run = concat},
    {.op = &om_op_pad, .formula = pad},
    {.op = &om_op_resample, .formula = resample},
    {.op = &om_op_unresample, .formula = resample},
    {0},
};
