#include "tasks/imported/graph_draft.h"

#include "core/memory.h"
#include "core/pool.h"
#include "formats/export/products.h"
#include "tasks/quantize/names.h"

static om_status list_layers(om_graph_draft *self) {
    const Onnx__GraphProto *graph = self->graph;
    om_draft *draft = &self->draft;
    size_t most = graph->n_node + 1;
    draft->exact.layers = om_alloc(most, sizeof(om_qlayer));
    draft->rounded.layers = om_alloc(most, sizeof(om_qlayer));
    draft->choices = om_alloc(most, sizeof(om_choice));
    draft->seen.layers = om_alloc(most, sizeof(om_statistics));
    self->nodes = om_alloc(most, sizeof *self->nodes);
    self->has_bias = om_alloc(most, sizeof *self->has_bias);
    self->by_node = om_alloc(most, sizeof(om_qlayer *));
    self->judged.items = om_alloc(most, sizeof(om_tap));
    if (!draft->exact.layers || !draft->rounded.layers || !draft->choices || !draft->seen.layers ||
        !self->nodes || !self->has_bias || !self->by_node || !self->judged.items) {
        return OM_ERROR_MEMORY;
    }
    draft->exact.layers[draft->exact.count++] = (om_qlayer){.name = "input"};
    for (size_t i = 0; i < graph->n_node; i++) {
        if (om_onnx_is_product(graph, graph->node[i])) {
            int32_t index = draft->exact.count++;
            self->nodes[index] = i;
            OM_TRY(om_onnx_read_product(graph, graph->node[i], &draft->exact.layers[index],
                                        &self->has_bias[index]));
        }
    }
    draft->seen.layer_count = draft->rounded.count = draft->exact.count;
    return draft->exact.count > 1
               ? OM_OK
               : OM_FAIL(OM_ERROR_UNSUPPORTED,
                         "it has no 2D Conv, Gemm or MatMul with stored f32 weights to quantize");
}

static bool reads_from(const Onnx__NodeProto *reader, const Onnx__NodeProto *writer) {
    bool reads = false;
    for (size_t i = 0; i < reader->n_input * writer->n_output; i++) {
        const char *input = reader->input[i % reader->n_input];
        reads = reads || (*input && strcmp(input, writer->output[i / reader->n_input]) == 0);
    }
    return reads;
}

/* What follows the last layers, such as a detector's grid of offsets, would hide their noise. */
static om_status find_last_layers(om_graph_draft *self) {
    const Onnx__GraphProto *graph = self->graph;
    bool *counts = om_alloc(graph->n_node, sizeof *counts); /* It is a layer, or leads to one. */
    int32_t layer = self->draft.exact.count - 1;
    for (size_t i = graph->n_node; counts && i-- > 0;) {
        for (size_t j = i + 1; j < graph->n_node && !counts[i]; j++) {
            counts[i] = counts[j] && reads_from(graph->node[j], graph->node[i]);
        }
        if (layer > 0 && self->nodes[layer] == i) {
            if (!counts[i]) {
                self->judged.items[self->judged.count++].value = graph->node[i]->output[0];
            }
            counts[i] = true;
            layer--;
        }
    }
    om_status status = counts ? OM_OK : OM_ERROR_MEMORY;
    om_free(counts);
    return status;
}

static om_status choose_judged(om_graph_draft *self) {
    if (!self->model->info.classes) {
        return find_last_layers(self);
    }
    const Onnx__NodeProto *softmax = om_onnx_final_softmax(self->graph);
    self->judged.items[self->judged.count++].value =
        softmax ? softmax->input[0] : self->graph->output[0]->name;
    return OM_OK;
}

typedef struct observer {
    om_observations *seen;
    const om_qnet *net;
    om_trial inputs;
    const om_tensor *image;
    int threads;
} observer;

static void observe_layer(void *job, int64_t index, int thread) {
    (void)thread;
    const observer *self = job;
    const om_tensor *input = index ? self->inputs.outputs[index - 1] : self->image;
    om_statistics *layer = &self->seen->layers[index];
    int64_t count = om_shape_count(&input->shape);
    om_shape pixels = OM_SHAPE(1, layer->moments.channels, count / layer->moments.channels, 1);
    if (count > 0 && self->net->layers[index].kind == OM_QCONV2D) {
        pixels.dims[OM_W] = input->shape.dims[2];
        pixels.dims[OM_H] /= pixels.dims[OM_W];
    }
    om_histogram_add(layer->histogram, input->data, count);
    if (count > 0) {
        om_moments_add(&layer->moments, &(om_tensor){.shape = pixels, .data = input->data});
    }
}

static om_status observe_image(om_tensor *image, void *user) {
    observer *self = user;
    OM_TRY(om_trial_run(&self->inputs, image));
    self->image = image;
    om_parallel(self->threads, self->net->count, observe_layer, self);
    for (int32_t i = 0; i < self->net->count; i++) {
        if (!om_histogram_is_finite(self->seen->layers[i].histogram)) {
            return OM_FAIL(OM_ERROR_FORMAT, "%s: its input is not finite, so it has no scale",
                           self->net->layers[i].name);
        }
    }
    return om_observations_add_image(self->seen, image);
}

static om_status open_observer(om_graph_draft *self, om_taps taps, observer *watching) {
    const om_qnet *net = &self->draft.exact;
    for (int32_t i = 0; i < net->count; i++) {
        const om_qlayer *layer = &net->layers[i];
        int64_t groups = layer->settings.groups ? layer->settings.groups : 1;
        om_statistics *statistics = &self->draft.seen.layers[i];
        statistics->histogram = om_alloc(1, sizeof *statistics->histogram);
        OM_TRY(statistics->histogram ? OM_OK : OM_ERROR_MEMORY);
        OM_TRY(om_moments_open(&statistics->moments, i ? layer->weight->shape.dims[1] * groups
                                                       : self->model->info.channels));
        if (i > 0) {
            taps.items[taps.count++] =
                (om_tap){self->graph->node[self->nodes[i]]->input[0], layer->kind == OM_QCONV2D};
        }
    }
    return om_trial_open(&watching->inputs, self->model, &self->document, NULL, taps);
}

static om_status observe(om_graph_draft *self, const om_sampling *sampling) {
    om_draft *draft = &self->draft;
    observer watching = {&draft->seen, &draft->exact, .threads = draft->device.threads};
    om_taps taps = {om_alloc((size_t)draft->exact.count, sizeof(om_tap)), 0};
    om_status status = taps.items ? open_observer(self, taps, &watching) : OM_ERROR_MEMORY;
    if (status == OM_OK) {
        status = om_visit_samples(sampling, "calibrating", observe_image, &watching);
    }
    om_trial_close(&watching.inputs);
    om_free(taps.items);
    return status == OM_OK ? om_observations_finish(&draft->seen, &draft->exact, sampling) : status;
}

static om_status round_layer(om_graph_draft *self, om_quantize_options options, int32_t index) {
    om_draft *draft = &self->draft;
    const om_qlayer *exact = &draft->exact.layers[index];
    const om_statistics *input = &draft->seen.layers[index];
    om_qlayer *layer = &draft->rounded.layers[index];
    om_choice *choice = &draft->choices[index];
    *layer = *exact;
    layer->weight = layer->bias = NULL;
    layer->int8 = true;
    layer->grid = om_histogram_grid(input->histogram, options.method, options.percentile);
    if (layer->grid.scale == 0) {
        choice->reason = "its input is always zero, or too small or large for a scale";
        return OM_OK;
    }
    options.no_bias_correction |= !self->has_bias[index];
    return om_draft_round_weights(draft, index, &input->moments, &options);
}

om_status om_graph_draft_make(om_graph_draft *self, const om_sampling *sampling,
                              const om_quantize_options *options) {
    self->model = sampling->model;
    self->draft.device.threads = self->model->device.threads;
    OM_TRY(om_model_document(self->model, &self->document));
    OM_TRY(om_onnx_allow_qdq(&self->document));
    self->graph = self->document.model->graph;
    OM_TRY(list_layers(self));
    OM_TRY(om_check_globs(&self->draft.exact, options));
    OM_TRY(choose_judged(self));
    OM_TRY(observe(self, sampling));
    for (int32_t i = 1; i < self->draft.exact.count; i++) {
        OM_TRY(round_layer(self, *options, i));
    }
    return om_trial_open(&self->exact, self->model, &self->document, NULL, self->judged);
}

const om_qlayer *const *om_graph_draft_choose(const om_graph_draft *self,
                                              const om_choice *choices) {
    for (int32_t i = 1; i < self->draft.exact.count; i++) {
        self->by_node[self->nodes[i]] = choices[i].reason ? NULL : &self->draft.rounded.layers[i];
    }
    return self->by_node;
}

void om_graph_draft_free(om_graph_draft *self) {
    om_trial_close(&self->exact);
    om_draft_free(&self->draft);
    om_onnx_document_free(&self->document);
    om_free(self->nodes);
    om_free(self->has_bias);
    om_free(self->by_node);
    om_free(self->judged.items);
}
