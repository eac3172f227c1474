/* int8 models that keep an imported graph's inputs and outputs. */
#include "core/memory.h"
#include "core/options.h"
#include "core/text.h"
#include "formats/export/products.h"
#include "tasks/imported/graph_draft.h"
#include "tasks/quantize/compare.h"
#include "tasks/quantize/fallback.h"
#include "tasks/quantize/notes.h"

static om_status fill_from_document(om_model *model, const om_model *like, void *document) {
    return om_imported_from(document, &like->device, &model->imported, &model->classifier);
}

om_status om_imported_of_layers(const om_model *like, const om_qnet *net, om_model **model) {
    om_onnx_document document = {0};
    om_status status = om_layers_document(net, like, &document);
    if (status == OM_OK) {
        status = om_model_like(like, fill_from_document, &document, model);
    }
    om_onnx_document_free(&document);
    return status;
}

om_status om_check_int8_export(const om_model *model, const om_path *file) {
    OM_TRY(om_check_export(model, file->text));
    if (!om_path_exists(file)) {
        return OM_OK;
    }
    om_onnx_document old = {0};
    bool int8 = false;
    om_status status = om_onnx_read(file->text, &old);
    for (size_t i = 0; status == OM_OK && i < old.model->graph->n_node; i++) {
        int8 = int8 || om_onnx_node_is(old.model->graph->node[i], OM_WORDS("DequantizeLinear"));
    }
    om_onnx_document_free(&old);
    if (status != OM_OK && status != OM_ERROR_MEMORY) {
        return OM_FAIL(OM_ERROR_ARGUMENT,
                       "%.800s cannot be read as a model (%s), so it stays: delete it, or give "
                       "another file or folder",
                       file->text, om_last_error());
    }
    return int8 || status != OM_OK
               ? status
               : OM_FAIL(OM_ERROR_ARGUMENT,
                         "%.800s is not an int8 model, so it stays: give another file or folder",
                         file->text);
}

/* The float graph and a form of it in int8, side by side. */
typedef struct comparison {
    om_trial *exact;
    om_trial noisy;
    om_powers all, *by_tap; /* The second may be NULL. */
    const om_image_set *known;
    int64_t count, calibrated;
} comparison;

static om_status compare_on(om_tensor *image, void *user) {
    comparison *self = user;
    OM_TRY(om_trial_run(self->exact, image));
    OM_TRY(om_trial_run(&self->noisy, image));
    for (int32_t i = 0; i < self->noisy.count; i++) {
        om_trials_compare(self->exact, &self->noisy, i,
                          self->by_tap ? &self->by_tap[i] : &self->all);
    }
    self->count++;
    self->calibrated += self->known && om_image_set_has(self->known, image);
    return OM_OK;
}

static om_status compare_on_probes(const om_graph_draft *graph, const om_choice *choices,
                                   om_taps taps, int32_t probes, comparison *self) {
    const om_observations *seen = &graph->draft.seen;
    om_status status = om_trial_open(&self->noisy, graph->model, &graph->document,
                                     om_graph_draft_choose(graph, choices), taps);
    for (int32_t i = 0; status == OM_OK && i < probes && i < seen->probe_count; i++) {
        status = compare_on(seen->probes[i], self);
    }
    om_trial_close(&self->noisy);
    return status;
}

static om_status measure(void *user, const om_choice *choices, int32_t probes, double *snr) {
    om_graph_draft *graph = user;
    comparison self = {.exact = &graph->exact};
    OM_TRY(compare_on_probes(graph, choices, graph->judged, probes, &self));
    *snr = fmax(om_decibels(self.all), -INFINITY); /* NaN is the worst. */
    return OM_OK;
}

/* The int8 layer that rounds this one's output, after any batch norm and activation; or 0. */
static int32_t next_layer(const om_graph_draft *self, int32_t index) {
    const char *const *passed = OM_WORDS("BatchNormalization", "Relu", "Clip", "HardSwish");
    for (int32_t next = index + 1; next < self->draft.exact.count; next++) {
        const Onnx__NodeProto *node = self->graph->node[self->nodes[next]];
        do {
            node = om_onnx_producer(self->graph, node->input[0]);
        } while (om_onnx_node_is(node, passed));
        if (node == self->graph->node[self->nodes[index]] && !self->draft.choices[next].reason) {
            return next;
        }
    }
    return 0;
}

static void report_layer(const om_graph_draft *self, int32_t index, om_powers powers,
                         const om_quantize_options *options) {
    const om_draft *draft = &self->draft;
    const om_qlayer *layer = &draft->exact.layers[index];
    const om_choice *choice = &draft->choices[index];
    int32_t next = next_layer(self, index);
    om_grid grid = draft->rounded.layers[next].grid;
    options->on_layer(
        &(om_quantized_layer){
            .name = layer->name,
            .op = om_qkinds[layer->kind].name,
            .reason = choice->reason,
            .weight_snr = choice->reason ? NAN : choice->weight_snr,
            .output_snr = next ? om_histogram_snr(draft->seen.layers[next].histogram, grid) : NAN,
            .total_snr = om_decibels(powers),
            .scale = next ? grid.scale : NAN,
            .zero_point = grid.zero},
        options->user);
}

static om_status report_layers(const om_graph_draft *graph, const om_quantize_options *options) {
    size_t count = (size_t)graph->draft.exact.count - 1;
    om_taps taps = {om_alloc(count, sizeof(om_tap)), 0};
    om_trial exact = {0};
    comparison self = {.exact = &exact, .by_tap = om_alloc(count, sizeof(om_powers))};
    om_status status = taps.items && self.by_tap ? OM_OK : OM_ERROR_MEMORY;
    for (; status == OM_OK && (size_t)taps.count < count; taps.count++) {
        taps.items[taps.count].value = graph->graph->node[graph->nodes[taps.count + 1]]->output[0];
    }
    if (status == OM_OK) {
        status = om_trial_open(&exact, graph->model, &graph->document, NULL, taps);
    }
    if (status == OM_OK) {
        status = compare_on_probes(graph, graph->draft.choices, taps, OM_PROBES, &self);
    }
    for (int32_t i = 0; status == OM_OK && i < taps.count; i++) {
        report_layer(graph, i + 1, self.by_tap[i], options);
    }
    om_trial_close(&exact);
    om_free(self.by_tap);
    om_free(taps.items);
    return status;
}

/* For a model that gives no labels to agree on. */
static om_status compare_outputs(om_graph_draft *graph, const om_sampling *sampling,
                                 om_agreement *agreement) {
    comparison self = {.exact = &graph->exact, .known = &graph->draft.seen.images};
    om_status status =
        om_trial_open(&self.noisy, graph->model, &graph->document,
                      om_graph_draft_choose(graph, graph->draft.choices), graph->judged);
    if (status == OM_OK) {
        status = om_visit_samples(sampling, "comparing", compare_on, &self);
    }
    om_trial_close(&self.noisy);
    om_agreement found = {sizeof found, self.count, NAN, om_decibels(self.all), self.calibrated};
    om_result_write(agreement, &found, sizeof found);
    return status;
}

static om_status make_model(const om_graph_draft *graph, om_model **int8) {
    om_onnx_document document = {0};
    om_status status = om_onnx_copy(&graph->document, &document);
    if (status == OM_OK) {
        status = om_onnx_insert_qdq(&document, om_graph_draft_choose(graph, graph->draft.choices));
    }
    if (status == OM_OK) {
        status = om_model_like(graph->model, fill_from_document, &document, int8);
    }
    om_onnx_document_free(&document);
    return status;
}

static om_status make_and_compare(om_graph_draft *graph, om_sampling sampling,
                                  const om_quantize_options *options, om_model **int8) {
    om_draft *draft = &graph->draft;
    double snr = 0;
    OM_TRY(om_graph_draft_make(graph, &sampling, options));
    OM_TRY(om_choose_float_layers(draft, measure, graph, options, &snr));
    om_note_draft(draft, &graph->model->classifier.preprocessing, snr, options);
    OM_TRY(options->on_layer ? report_layers(graph, options) : OM_OK);
    OM_TRY(make_model(graph, int8));
    if (options->agreement) {
        sampling.dataset = options->validation ? options->validation : sampling.dataset;
        OM_TRY(graph->model->info.classes
                   ? om_compare(&sampling, *int8, &draft->seen.images, options->agreement)
                   : compare_outputs(graph, &sampling, options->agreement));
        om_note_agreement(snr, options);
    }
    return OM_OK;
}

om_status om_imported_quantize(const struct om_sampling *sampling,
                               const om_quantize_options *options, om_model **int8) {
    om_graph_draft graph = {0};
    om_status status = make_and_compare(&graph, *sampling, options, int8);
    om_graph_draft_free(&graph);
    return om_blame(status, om_model_name(sampling->model));
}
