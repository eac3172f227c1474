#include "tasks/imported/trial.h"

#include "core/memory.h"
#include "core/text.h"
#include "formats/export/products.h"

static om_status make_graph(const om_onnx_document *document, const om_qlayer *const *layers,
                            om_taps taps, om_onnx_document *copy) {
    static const int64_t channels_last[] = {0, 2, 3, 1};
    OM_TRY(om_onnx_copy(document, copy));
    OM_TRY(layers ? om_onnx_insert_qdq(copy, layers) : OM_OK);
    om_onnx_builder builder = om_onnx_edit(copy);
    builder.graph->n_output = 0;
    for (const om_tap *tap = taps.items; tap < taps.items + taps.count; tap++) {
        const char *value =
            tap->to_channels_last
                ? om_onnx_add(&builder, "Transpose", OM_WORDS(tap->value),
                              OM_ONNX_ATTRIBUTES(OM_ONNX_INTS("perm", 4, channels_last)))
                : tap->value;
        om_onnx_add_output(&builder, value, NULL, OM_ONNX(FLOAT), NULL);
    }
    om_onnx_prune(copy);
    return copy->status;
}

om_status om_trial_open(om_trial *trial, const om_model *model, const om_onnx_document *document,
                        const om_qlayer *const *layers, om_taps taps) {
    om_onnx_document copy = {0};
    om_status status = make_graph(document, layers, taps, &copy);
    if (status != OM_OK) {
        om_onnx_document_free(&copy);
        return status;
    }
    OM_TRY(om_onnx_network_open(&copy, &trial->network));
    trial->outputs = om_alloc((size_t)taps.count, sizeof(om_tensor *));
    OM_TRY(trial->outputs ? OM_OK : OM_ERROR_MEMORY);
    trial->count = taps.count;
    trial->channels_last = model->imported->channels_last;
    /* In f32, whatever the model's own precision. */
    return om_onnx_runner_create(
        trial->network, OM_DEVICE(.device = model->device.device, .threads = model->device.threads),
        &trial->runner);
}

static void release_outputs(om_trial *trial) {
    for (int32_t i = 0; i < trial->count; i++) {
        om_tensor_release(trial->outputs[i]);
        trial->outputs[i] = NULL;
    }
}

om_status om_trial_run(om_trial *trial, om_tensor *image) {
    release_outputs(trial);
    if (!trial->channels_last) {
        return om_onnx_run(trial->runner, &image, trial->outputs);
    }
    const int64_t *dims = image->shape.dims;
    om_tensor *pixels = NULL;
    OM_TRY(om_tensor_create(4, (int64_t[]){1, dims[OM_H], dims[OM_W], dims[OM_C]},
                            OM_TENSOR(.data = image->data), &pixels));
    om_status status = om_onnx_run(trial->runner, &pixels, trial->outputs);
    om_tensor_release(pixels);
    return status;
}

void om_trials_compare(const om_trial *exact, const om_trial *noisy, int32_t tap,
                       om_powers *powers) {
    const om_tensor *wanted = exact->outputs[tap];
    const om_tensor *got = noisy->outputs[tap];
    if (om_shape_equal(&wanted->shape, &got->shape)) { /* A shape may depend on the data. */
        om_add_logits(powers, wanted->data, got->data, om_shape_count(&wanted->shape));
    }
}

void om_trial_close(om_trial *trial) {
    release_outputs(trial);
    om_free(trial->outputs);
    om_onnx_runner_destroy(trial->runner);
    om_onnx_network_close(trial->network);
    *trial = (om_trial){0};
}
