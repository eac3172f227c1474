/* A value's stand_in is its copy in the other layout, once there is one. */
#include "core/error.h"
#include "ops/elementwise.h"
#include "ops/movement.h"
#include "ops/resample.h"
#include "passes/cone.h"
#include "passes/passes.h"
#include "passes/patterns.h"

static bool has_layout(const om_value *value, om_layout layout) {
    return value->layout == layout || !om_layout_matters(&value->shape);
}

static om_value *insert_relayout(om_graph *graph, int position, om_value *value, om_layout layout) {
    om_node node = {.op = &om_op_relayout, .in = {value}, .name = "relayout"};
    if (position < graph->node_count) {
        node.sweep = graph->nodes[position]->sweep;
        node.recomputable = graph->nodes[position]->recomputable;
    }
    om_value *converted = om_graph_insert(graph, position, &node, value);
    if (converted) {
        converted->layout = layout;
    }
    return converted;
}

/* A loop never stores what it broadcasts, so that has no say. */
static bool leads_layout(const om_value *value, const om_shape *shape) {
    return value && om_shape_equal(&value->shape, shape) &&
           !(value->producer && value->producer->op->element == OM_ELEMENT_COPY);
}

/* Loops read any layout, but are fastest in that of their inputs. */
static om_layout loop_layout(const om_node *node, const om_backend *backend) {
    const om_shape *shape = om_loop_shape(node);
    bool led = false;
    bool by_images = false;
    for (int i = 0; om_layout_matters(shape) && i < OM_MAX_ELEMENT_INPUTS; i++) {
        if (leads_layout(node->in[i], shape)) {
            led = true;
            by_images = by_images || node->in[i]->layout == backend->image_layout;
        }
    }
    return om_layout_matters(shape) && (by_images || !led) ? backend->image_layout : OM_NCHW;
}

/* Moves *position past the conversions that it inserts. */
static om_status lay_out_node(om_graph *graph, int *position, const om_backend *backend) {
    om_node *node = graph->nodes[*position];
    if (backend->runs_loops && om_fits_loop(node)) {
        node->out->layout = loop_layout(node, backend);
        return OM_OK;
    }
    /* Putting the channels first may then move nothing. */
    bool from_pixels = om_transposes_as(node, 4, &(om_transpose_attrs){{0, 3, 1, 2}});
    bool as_images = (node->op->any_layout || from_pixels) && node->out->shape.rank == 4;
    om_layout shared = as_images ? backend->image_layout : OM_NCHW;
    node->out->layout = node->op->row_major_result ? OM_NCHW : shared;
    for (int input = 0; input < OM_MAX_OP_INPUTS; input++) {
        om_value *value = node->in[input];
        om_layout wanted = node->op->any_layout & OM_IN(input) ? shared : OM_NCHW;
        if (value && !(node->op->own_layout & OM_IN(input)) && !has_layout(value, wanted)) {
            if (!value->stand_in) {
                value->stand_in = insert_relayout(graph, (*position)++, value, wanted);
            }
            if (!value->stand_in) {
                return OM_ERROR_MEMORY;
            }
            node->in[input] = value->stand_in;
        }
    }
    return OM_OK;
}

static bool is_made_much_taller(const om_value *value) {
    const om_node *node = om_made_once_by(value, &om_op_resample);
    return node && value->shape.dims[OM_H] / 2 >= node->in[0]->shape.dims[OM_H];
}

/* A segmenter ends by enlarging its scores. They are converted while they still have few lines, and
 * the step that adds the rest then blends whole lines. */
static om_value *append_row_major_resampling(om_graph *graph, const om_node *whole) {
    const om_resample_attrs *attrs = whole->attrs;
    om_resample_attrs steps[] = {*attrs, *attrs};
    om_value few_lines = *whole->out;
    few_lines.shape.dims[OM_H] = attrs->axes[OM_H].inputs;
    for (int axis = 0; axis < few_lines.shape.rank; axis++) {
        int64_t length = few_lines.shape.dims[axis];
        steps[axis != OM_H].axes[axis] = (om_resample_axis){length, length, 0};
    }
    om_node node = *whole;
    node.attrs = &steps[0];
    om_value *value = om_graph_insert(graph, graph->node_count, &node, &few_lines);
    node.in[0] = value ? insert_relayout(graph, graph->node_count, value, OM_NCHW) : NULL;
    node.attrs = &steps[1];
    value = node.in[0] ? om_graph_insert(graph, graph->node_count, &node, whole->out) : NULL;
    if (value) {
        value->layout = OM_NCHW;
    }
    return value;
}

static om_status lay_out_output(om_graph *graph, int position) {
    om_output *output = &graph->outputs[position];
    om_value *value = output->value;
    om_layout layout = output->layout == OM_ANY_LAYOUT ? value->layout : output->layout;
    OM_TRY(om_layout_check(&value->shape, layout));
    bool repeated = false;
    for (int i = 0; i < position; i++) {
        repeated = repeated || graph->outputs[i].value == value;
    }
    if (layout == OM_NCHW && !has_layout(value, layout) && is_made_much_taller(value)) {
        output->value = append_row_major_resampling(graph, value->producer);
    } else if (repeated || !value->producer || !has_layout(value, layout)) {
        output->value = insert_relayout(graph, graph->node_count, value, layout);
    }
    return output->value ? OM_OK : OM_ERROR_MEMORY;
}

om_status om_choose_layouts(om_graph *graph, const om_backend *backend) {
    for (int i = 0; i < graph->node_count; i++) {
        OM_TRY(lay_out_node(graph, &i, backend));
    }
    for (int i = 0; i < graph->output_count; i++) {
        OM_TRY(lay_out_output(graph, i));
    }
    om_graph_forget_stand_ins(graph);
    om_graph_prune(graph);
    return OM_OK;
}
