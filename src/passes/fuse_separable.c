/* A fused node takes the place of the last node that it absorbs, and the name of the one that it
 * started from. */
#include "core/error.h"
#include "ops/elementwise.h"
#include "ops/movement.h"
#include "ops/separable.h"
#include "passes/passes.h"

typedef struct draft {
    om_node node;
    om_separable_attrs attrs;
} draft;

static const om_node *sole_producer(const om_node *reader) {
    const om_value *value = reader->in[0];
    const om_node *node = value->producer;
    bool near = node && node->sweep == reader->sweep && node->recomputable == reader->recomputable;
    return near && value->uses == 1 ? node : NULL;
}

static bool fits_stage(const om_node *conv, om_stage stage) {
    if (!conv || conv->op != &om_op_conv2d || conv->out->dtype != OM_F32 ||
        conv->in[OM_CONV_SIDE_INPUT] || (conv->in[OM_CONV_RESIDUAL] && stage != OM_PROJECT)) {
        return false;
    }
    const om_value *bias = conv->in[OM_CONV_BIAS];
    const om_conv_attrs *attrs = conv->attrs;
    bool shaped =
        stage == OM_DEPTHWISE
            ? attrs->groups == conv->in[OM_CONV_INPUT]->shape.dims[OM_C] &&
                  attrs->groups == conv->out->shape.dims[OM_C]
            : attrs->groups == 1 && (stage == OM_EXPAND || om_window_is_identity(&attrs->window));
    return shaped && conv->in[OM_CONV_FILTER]->tensor && (!bias || bias->tensor);
}

/* A stem copies its input anyway, so it reads either layout. */
static om_value *input_of_first(const om_node *conv) {
    om_value *input = conv->in[OM_CONV_INPUT];
    bool stem = !om_window_is_identity(&((const om_conv_attrs *)conv->attrs)->window);
    return stem && input->producer && input->producer->op == &om_op_relayout
               ? input->producer->in[0]
               : input;
}

static void set_stage(draft *fused, om_stage stage, const om_node *conv) {
    om_value **in = fused->node.in;
    const int64_t *dims = conv->out->shape.dims;
    in[om_stage_input(stage, OM_STAGE_FILTER)] = conv->in[OM_CONV_FILTER];
    in[om_stage_input(stage, OM_STAGE_SCALE)] = conv->in[OM_CONV_SCALE];
    in[om_stage_input(stage, OM_STAGE_BIAS)] = conv->in[OM_CONV_BIAS];
    in[OM_SEPARABLE_RESIDUAL] = conv->in[OM_CONV_RESIDUAL];
    if (stage != OM_PROJECT) {
        in[OM_SEPARABLE_INPUT] =
            stage == OM_EXPAND ? input_of_first(conv) : conv->in[OM_CONV_INPUT];
    }
    fused->attrs.stages[stage].window = ((const om_conv_attrs *)conv->attrs)->window;
    fused->attrs.stages[stage].activation = conv->activation;
    fused->attrs.stages[stage].height = dims[OM_H];
    fused->attrs.stages[stage].width = dims[OM_W];
    fused->attrs.stages[stage].channels = dims[OM_C];
}

static void start(draft *fused, om_stage stage, const om_node *conv) {
    const om_window_axis one_tap = {.size = 1, .stride = 1, .dilation = 1};
    *fused = (draft){.node = *conv};
    fused->node.op = &om_op_separable;
    fused->node.activation = OM_ACTIVATION_NONE;
    memset((void *)fused->node.in, 0, sizeof fused->node.in);
    fused->attrs.stages[OM_DEPTHWISE].window = (om_window){2, {one_tap, one_tap}};
    set_stage(fused, stage, conv);
}

static om_status offer(const om_backend *backend, om_node *last, draft *fused) {
    fused->node.attrs = &fused->attrs;
    fused->node.out = last->out;
    return backend->supports_fused(&fused->node) ? om_node_replace(last, &fused->node) : OM_OK;
}

static om_status take_expansion(const om_backend *backend, om_node *depthwise) {
    const om_node *expand = sole_producer(depthwise);
    if (!fits_stage(expand, OM_EXPAND)) {
        return OM_OK;
    }
    draft fused;
    start(&fused, OM_DEPTHWISE, depthwise);
    set_stage(&fused, OM_EXPAND, expand);
    return offer(backend, depthwise, &fused);
}

/* Which of a product's inputs is a gate for the other's channels; -1 if neither is. */
static int gate_of(const om_backend *backend, const om_node *mul) {
    for (int gate = 1; mul && mul->op == &om_op_mul && gate >= 0; gate--) {
        const int64_t *dims = mul->out->shape.dims;
        if (mul->in[!gate]->layout == backend->image_layout &&
            om_shape_equal(&mul->in[!gate]->shape, &mul->out->shape) &&
            om_shape_equal(&mul->in[gate]->shape, &OM_SHAPE(dims[OM_N], dims[OM_C], 1, 1))) {
            return gate;
        }
    }
    return -1;
}

static om_status take_projection(const om_backend *backend, om_node *project) {
    const om_node *before = sole_producer(project);
    int gate = gate_of(backend, before);
    draft fused;
    if (fits_stage(before, OM_DEPTHWISE)) {
        start(&fused, OM_DEPTHWISE, before);
    } else if (gate >= 0) {
        start(&fused, OM_PROJECT, project);
        fused.node.in[OM_SEPARABLE_INPUT] = before->in[!gate];
        fused.node.in[OM_SEPARABLE_GATE] = before->in[gate];
    } else if (before && before->op == &om_op_separable && !om_has_stage(before, OM_PROJECT)) {
        fused = (draft){*before, *(const om_separable_attrs *)before->attrs};
    } else {
        return OM_OK;
    }
    set_stage(&fused, OM_PROJECT, project);
    return offer(backend, project, &fused);
}

om_status om_fuse_separable(om_graph *graph, const om_backend *backend) {
    if (!backend->supports_fused) {
        return OM_OK;
    }
    for (int i = 0; i < graph->node_count; i++) {
        om_node *node = graph->nodes[i];
        if (fits_stage(node, OM_PROJECT)) {
            OM_TRY(take_projection(backend, node));
        }
        if (fits_stage(node, OM_DEPTHWISE)) {
            OM_TRY(take_expansion(backend, node));
        }
    }
    om_graph_prune(graph);
    for (int i = 0; i < graph->node_count; i++) {
        if (fits_stage(graph->nodes[i], OM_EXPAND)) {
            draft alone;
            start(&alone, OM_EXPAND, graph->nodes[i]);
            OM_TRY(offer(backend, graph->nodes[i], &alone));
        }
    }
    om_graph_prune(graph);
    return OM_OK;
}
