/* Running an imported graph: as it is stored, or as a classifier. */
#include "core/memory.h"
#include "core/random.h"
#include "formats/onnx/elements.h"
#include "formats/weights.h"
#include "graph/context.h"
#include "tasks/imported/inside.h"

#include <ommat/ops.h>

/* Quantized weights are no parameters of the network, but are of the model. */
static int64_t count_parameters(const om_onnx_network *network) {
    int64_t count = 0;
    for (int i = 0; !network->is_quantized && i < network->parameter_count; i++) {
        const om_parameter *parameter = &network->parameters[i];
        count += parameter->kind == OM_BUFFER ? 0 : om_shape_count(&parameter->tensor->shape);
    }
    const Onnx__GraphProto *graph = network->document.model->graph;
    for (size_t i = 0; network->is_quantized && i < graph->n_initializer; i++) {
        const Onnx__TensorProto *stored = graph->initializer[i];
        om_shape shape;
        if (om_shape_from((int)stored->n_dims, stored->dims, &shape) == OM_OK && shape.rank > 1) {
            count += om_shape_count(&shape);
        }
    }
    return count;
}

om_status om_imported_list_ports(om_imported *imported) {
    const om_onnx_network *network = imported->network;
    imported->is_quantized = network->is_quantized;
    imported->needs_contents = network->needs_contents != NULL;
    imported->parameters = count_parameters(network);
    int inputs = imported->input_count = network->input_count;
    imported->output_count = network->output_count - (imported->softmax != NULL);
    int count = inputs + imported->output_count;
    imported->ports = om_alloc((size_t)count, sizeof *imported->ports);
    for (int i = 0; imported->ports && i < count; i++) {
        const om_onnx_port *port = i < inputs ? &network->inputs[i] : &network->outputs[i - inputs];
        const om_onnx_type *type = om_onnx_type_of(port->type);
        imported->ports[i] =
            (om_port_info){port->name, type->name, port->shape.dims, port->shape.rank, type->dtype};
    }
    return imported->ports ? OM_OK : OM_ERROR_MEMORY;
}

om_status om_imported_run(om_imported *imported, om_tensor *const *inputs, om_tensor **outputs) {
    return om_onnx_run(imported->runner, inputs, outputs);
}

om_function *om_imported_function(om_imported *imported) {
    return om_onnx_runner_function(imported->runner);
}

void om_imported_apply(om_context *ctx, const om_imported *imported, om_value *const *inputs,
                       om_value **outputs) {
    om_value *with_logits[2] = {0};
    om_onnx_forward(ctx, imported->network, inputs, OM_EVALUATE,
                    imported->softmax ? with_logits : outputs);
    if (imported->softmax) {
        outputs[0] = with_logits[0];
    }
}

/* Images [N, C, H, W] as the model's input. */
static om_value *arrange(om_context *ctx, const om_imported *imported, om_value *images) {
    return imported->channels_last ? om_transpose(ctx, images, 4, (int[]){0, 2, 3, 1}) : images;
}

/* outputs has room for two. Returns the logits, in the graph's own shape. */
static om_value *score(om_context *ctx, const om_imported *imported, om_value *images, om_mode mode,
                       om_value **outputs) {
    om_value *input = arrange(ctx, imported, images);
    if (input) {
        om_onnx_forward(ctx, imported->network, &input, mode, outputs);
    }
    return om_context_usable(ctx) ? outputs[imported->softmax != NULL] : NULL;
}

static om_value *score_rows(om_context *ctx, const om_imported *imported, om_value *images,
                            om_mode mode) {
    om_value *logits = score(ctx, imported, images, mode, (om_value *[2]){0});
    if (!logits || logits->shape.rank == 2) {
        return logits;
    }
    return om_reshape(ctx, logits, 2,
                      (int64_t[]){images->shape.dims[OM_N], om_shape_count(&imported->scores)});
}

om_value *om_imported_logits(om_context *ctx, const om_imported *imported, om_value *images,
                             om_mode mode) {
    if (!om_context_usable(ctx) ||
        !om_context_accept(ctx, om_context_check_value(ctx, images), "input")) {
        return NULL;
    }
    if (!imported->one_by_one || images->shape.dims[OM_N] <= 1) {
        return score_rows(ctx, imported, images, mode);
    }
    /* One image has no statistics worth the name, so batch norm keeps its own. */
    om_value *rows = NULL;
    for (int64_t i = 0; i < images->shape.dims[OM_N] && om_context_usable(ctx); i++) {
        om_value *row =
            score_rows(ctx, imported, om_slice(ctx, images, OM_N, i, i + 1, 1), OM_EVALUATE);
        rows = i ? om_concat(ctx, 2, (om_value *[]){rows, row}, OM_N) : row;
    }
    return rows;
}

static om_status check_rows(const om_shape *scores, const om_shape *logits, int64_t batch) {
    int64_t classes = om_shape_product(scores, 1, scores->rank);
    bool in_rows = scores->rank == 2 || (scores->rank == 4 && scores->dims[OM_H] == 1 &&
                                         (scores->dims[OM_C] == 1 || scores->dims[OM_W] == 1));
    if (!in_rows || scores->dims[OM_N] != batch || classes < 2 || classes > OM_MAX_CLASSES ||
        om_shape_count(logits) != om_shape_count(scores)) {
        return OM_FAIL(OM_ERROR_UNSUPPORTED,
                       "its output for one image is %s, not scores for two or more classes",
                       om_shape_format(scores).text);
    }
    return OM_OK;
}

/* Looks at the values that depend on the images. */
static void survey(om_graph *graph, om_value *images, om_probe *found) {
    images->stand_in = images;
    for (int i = 0; i < graph->node_count; i++) {
        const om_node *node = graph->nodes[i];
        bool depends = false;
        for (int j = 0; j < OM_MAX_NODE_INPUTS; j++) {
            depends = depends || (node->in[j] && node->in[j]->stand_in);
        }
        for (int j = 0; depends && j < OM_MAX_NODE_OUTPUTS && node->outs[j]; j++) {
            const om_shape *shape = &node->outs[j]->shape;
            node->outs[j]->stand_in = images;
            found->mixes_images |= om_shape_count(shape) % images->shape.dims[OM_N] != 0;
            for (int axis = 0; axis < shape->rank; axis++) {
                found->shapes = om_random_bits(found->shapes, (uint64_t)shape->dims[axis]);
            }
        }
    }
    om_graph_forget_stand_ins(graph);
}

om_status om_imported_probe(const om_imported *imported, const om_preprocessing *recipe,
                            int64_t batch, om_probe *found) {
    *found = (om_probe){0};
    om_context ctx = {0};
    om_shape shape = OM_SHAPE(batch, recipe->channels, recipe->height, recipe->width);
    om_value *images = om_graph_add_input(&ctx.graph, &(om_tensor){.shape = shape});
    om_value *outputs[2] = {0};
    const om_value *logits = images ? score(&ctx, imported, images, OM_EVALUATE, outputs) : NULL;
    om_status status = OM_ERROR_MEMORY;
    if (logits) {
        found->scores = outputs[0]->shape;
        survey(&ctx.graph, images, found);
        status = check_rows(&found->scores, &logits->shape, batch);
    } else if (images) {
        status = OM_FAIL(ctx.status, "on an image of %dx%d: %.800s", recipe->height, recipe->width,
                         ctx.message);
    }
    om_context_clear(&ctx);
    return status;
}
