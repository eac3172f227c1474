/* A node that reads images with their channels last becomes its counterpart on the images
 * themselves, followed by the transpose. That then meets the next node, and at last its inverse. */
#include "core/error.h"
#include "ops/conv.h"
#include "ops/reduce.h"
#include "passes/passes.h"
#include "passes/patterns.h"

static const om_transpose_attrs channels_last = {{OM_N, OM_H, OM_W, OM_C}};

typedef struct rewrite {
    om_graph *graph;
    int position; /* Of the node that is rewritten. */
} rewrite;

static om_value *images_behind(const om_value *value) {
    return om_transposes_as(value->producer, 4, &channels_last) ? value->producer->in[0] : NULL;
}

/* For a shape of any rank up to 4, which broadcasts. */
static om_shape channels_first(const om_shape *shape) {
    om_shape images = OM_SHAPE(1, 1, 1, 1);
    for (int back = 1; back <= shape->rank; back++) {
        images.dims[channels_last.axes[4 - back]] = shape->dims[shape->rank - back];
    }
    return images;
}

static om_value *insert(rewrite *at, const om_node *node, om_shape shape, om_dtype dtype) {
    return om_graph_insert(at->graph, at->position++, node,
                           &(om_value){.shape = shape, .dtype = dtype});
}

/* A constant keeps its tensor, which may be large. */
static om_value *reshaped(rewrite *at, om_value *value, om_shape shape) {
    if (value->tensor) {
        om_value *view = om_graph_add_constant(at->graph, value->tensor);
        if (view) {
            view->shape = shape;
            view->layout = OM_NCHW;
        }
        return view;
    }
    om_shape attrs;
    memset(&attrs, 0, sizeof attrs); /* Its padding too. */
    attrs.rank = shape.rank;
    memcpy(attrs.dims, shape.dims, sizeof attrs.dims);
    om_node reshape = {.op = &om_op_reshape, .in = {value}, .attrs = &attrs, .name = "reshape"};
    return insert(at, &reshape, shape, value->dtype);
}

static om_status replace(rewrite *at, const om_node *on_images) {
    om_node *node = at->graph->nodes[at->position];
    om_value *images = insert(at, on_images, channels_first(&node->out->shape), node->out->dtype);
    om_node transpose = {
        .op = &om_op_transpose, .in = {images}, .attrs = &channels_last, .name = "transpose"};
    return images ? om_node_replace(node, &transpose) : OM_ERROR_MEMORY;
}

/* Transposing such a value moves nothing. */
static bool has_one_long_axis(const om_value *value) {
    int long_axes = 0;
    for (int axis = 0; axis < value->shape.rank; axis++) {
        long_axes += value->shape.dims[axis] != 1;
    }
    return long_axes <= 1;
}

static bool can_sink_through(const om_node *node) {
    bool treats_axes_alike = (node->op->element && !node->op->attrs_size) || node->op->reduction ||
                             node->op == &om_op_concat || node->op == &om_op_pad;
    bool any = false;
    bool all = treats_axes_alike && node->out->shape.rank == 4;
    for (int i = 0; all && i < OM_MAX_OP_INPUTS && node->in[i]; i++) {
        any = any || images_behind(node->in[i]);
        all = images_behind(node->in[i]) || has_one_long_axis(node->in[i]);
    }
    return any && all;
}

typedef union moved_attrs {
    om_pad_attrs pad;
    int64_t axis;
    uint32_t axes;
} moved_attrs;

static moved_attrs attrs_on_images(const om_node *node) {
    moved_attrs moved = {0};
    for (int axis = 0; axis < 4; axis++) {
        int64_t place = channels_last.axes[axis];
        if (node->op == &om_op_pad) {
            const om_pad_attrs *pad = node->attrs;
            moved.pad.before[place] = pad->before[axis];
            moved.pad.after[place] = pad->after[axis];
            moved.pad.value = pad->value;
        } else if (node->op == &om_op_concat && *(const int64_t *)node->attrs == axis) {
            moved.axis = place;
        } else if (node->op->reduction && *(const uint32_t *)node->attrs & OM_AXIS(axis)) {
            moved.axes |= OM_AXIS(place);
        }
    }
    return moved;
}

static om_status sink(rewrite *at, om_node node) {
    moved_attrs attrs = attrs_on_images(&node);
    node.attrs = &attrs;
    for (int i = 0; i < OM_MAX_OP_INPUTS && node.in[i]; i++) {
        om_value *value = node.in[i];
        node.in[i] = images_behind(value)     ? images_behind(value)
                     : value->shape.rank == 0 ? value
                                              : reshaped(at, value, channels_first(&value->shape));
        if (!node.in[i]) {
            return OM_ERROR_MEMORY;
        }
    }
    return replace(at, &node);
}

/* A dense layer between reshapes, with a row for each pixel, is a 1x1 convolution. */
static om_status convolve(rewrite *at, const om_node *last) {
    const om_node *dense = om_made_once_by(last->in[0], &om_op_dense);
    const om_node *rows = dense ? om_made_by(dense->in[OM_CONV_INPUT], &om_op_reshape) : NULL;
    om_value *images = rows ? images_behind(rows->in[0]) : NULL;
    if (!images) {
        return OM_OK;
    }
    const int64_t *dims = images->shape.dims;
    const int64_t *filter = dense->in[OM_CONV_FILTER]->shape.dims;
    if (filter[1] != dims[OM_C] ||
        !om_shape_equal(&last->out->shape,
                        &OM_SHAPE(dims[OM_N], dims[OM_H], dims[OM_W], filter[0]))) {
        return OM_OK;
    }
    const om_window_axis one_tap = {.size = 1, .stride = 1, .dilation = 1};
    om_conv_attrs attrs = {.window = {2, {one_tap, one_tap}}, .groups = 1};
    om_node conv = *dense;
    conv.op = &om_op_conv2d;
    conv.attrs = &attrs;
    conv.in[OM_CONV_INPUT] = images;
    conv.in[OM_CONV_FILTER] =
        reshaped(at, dense->in[OM_CONV_FILTER], OM_SHAPE(filter[0], filter[1], 1, 1));
    return conv.in[OM_CONV_FILTER] ? replace(at, &conv) : OM_ERROR_MEMORY;
}

/* A derivative would read both forms of each value. */
static bool has_derivatives(const om_graph *graph) {
    bool found = false;
    for (int i = 0; i < graph->node_count; i++) {
        found = found || graph->nodes[i]->sweep > 0 || graph->nodes[i]->recomputable;
    }
    return found;
}

om_status om_sink_transposes(om_graph *graph, const om_backend *backend) {
    if (backend->image_layout != OM_NHWC || has_derivatives(graph)) {
        return OM_OK;
    }
    int count = graph->node_count;
    for (rewrite at = {graph, 0}; at.position < graph->node_count; at.position++) {
        const om_node *node = graph->nodes[at.position];
        if (node->out->dtype == OM_F32) {
            OM_TRY(can_sink_through(node)       ? sink(&at, *node)
                   : node->op == &om_op_reshape ? convolve(&at, node)
                                                : OM_OK);
        }
    }
    return graph->node_count > count ? om_simplify(graph) : OM_OK;
}
