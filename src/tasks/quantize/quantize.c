/* From a float model and some images to an int8 model. */
#include "core/error.h"
#include "core/options.h"
#include "core/text.h"
#include "formats/file_names.h"
#include "formats/int8/budget.h"
#include "formats/int8/file.h"
#include "tasks/quantize/compare.h"
#include "tasks/quantize/equalize.h"
#include "tasks/quantize/fallback.h"
#include "tasks/quantize/lift.h"
#include "tasks/quantize/names.h"
#include "tasks/quantize/notes.h"
#include "tasks/quantize/table.h"

#include <math.h>

OM_ENDS_WITH(om_quantize_options, reserved);

/* Equalization may make a quarter of the noise that the goal allows. */
enum { EQUALIZATION_MARGIN = 6 };

static const double usual_min_snr = 15;

static om_status read_options(const om_quantize_options *given, om_quantize_options *options) {
    OM_TRY(om_options_read(options, sizeof *options, given));
    OM_TRY(om_options_check_reserved(options->reserved));
    if ((unsigned)options->method > OM_CALIBRATE_LEAST_ERROR) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "unknown calibration %d", (int)options->method);
    }
    if (options->percentile == 0) {
        options->percentile = 99.999;
    } else if (!options->method || options->method == OM_CALIBRATE_PERCENTILE) {
        options->method = OM_CALIBRATE_PERCENTILE;
    } else {
        return OM_FAIL(OM_ERROR_ARGUMENT, "a percentile needs calibration by percentile");
    }
    OM_TRY(options->agreement ? om_check_agreement(options->agreement) : OM_OK);
    if (!(options->percentile > 50 && options->percentile <= 100)) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "the percentile is %g, but must be above 50, up to 100",
                       options->percentile);
    }
    options->min_snr = options->min_snr ? options->min_snr : &usual_min_snr;
    return *options->min_snr >= 0
               ? OM_OK
               : OM_FAIL(OM_ERROR_ARGUMENT, "the least SNR is %g, but must be 0 or more",
                         *options->min_snr);
}

static om_status lift(const om_model *model, om_qnet *net) {
    const om_model_info *info = &model->info;
    OM_TRY(om_lift_model(model, net));
    /* No file is made that would not open. */
    return om_qnet_check_budget(net, &OM_SHAPE(1, info->channels, info->height, info->width),
                                &(om_shape){0});
}

/* Fills in the draft's float layers, and what they were seen to do. */
static om_status calibrate(om_draft *draft, const om_sampling *sampling,
                           const om_quantize_options *options) {
    OM_TRY(lift(sampling->model, &draft->exact));
    OM_TRY(om_check_globs(&draft->exact, options));
    bool capped = false;
    OM_TRY(options->no_equalization
               ? OM_OK
               : om_equalize(&draft->exact, sampling, &draft->device, options, &capped));
    OM_TRY(om_observe(&draft->exact, sampling, &draft->device, &draft->seen));
    double snr = INFINITY;
    OM_TRY(capped ? om_measure_logits(draft, &draft->exact, OM_PROBES, &snr) : OM_OK);
    if (snr >= *options->min_snr + EQUALIZATION_MARGIN) {
        return OM_OK;
    }
    om_quantize_note(
        options, "equalization is left out, as its lower ReLU6 caps change the logits too much");
    om_qnet_free(&draft->exact);
    om_observations_free(&draft->seen);
    OM_TRY(lift(sampling->model, &draft->exact));
    return om_observe(&draft->exact, sampling, &draft->device, &draft->seen);
}

/* *snr is set to that of the logits, on the probes. */
static om_status make_model(om_draft *draft, const om_sampling *sampling,
                            const om_quantize_options *options, bool as_graph, double *snr,
                            om_model **int8) {
    OM_TRY(calibrate(draft, sampling, options));
    OM_TRY(om_draft_round(draft, options));
    OM_TRY(om_choose_float_layers(draft, om_measure_draft, draft, options, snr));
    om_note_draft(draft, &sampling->model->classifier.preprocessing, *snr, options);
    om_qnet net;
    OM_TRY(om_draft_assemble(draft, draft->choices, &net));
    om_status status =
        options->on_layer ? om_report_layers(draft, &net, options->on_layer, options->user) : OM_OK;
    if (status == OM_OK) {
        status = as_graph ? om_imported_of_layers(sampling->model, &net, int8)
                          : om_model_of_int8(sampling->model, &net, int8);
    }
    om_qnet_free(&net);
    return status;
}

/* With as_graph, the result has the input and the output of the imported model. */
static om_status make_and_compare(om_sampling sampling, const om_quantize_options *options,
                                  bool as_graph, om_model **int8) {
    const om_device_options *device = &sampling.model->device;
    om_draft draft = {.device = *OM_DEVICE(.device = device->device, .threads = device->threads)};
    double snr = 0;
    om_status status = make_model(&draft, &sampling, options, as_graph, &snr, int8);
    /* Comparing compiles both models, so the draft's memory goes first. */
    om_image_set known = draft.seen.images;
    draft.seen.images = (om_image_set){0};
    om_draft_free(&draft);
    if (status == OM_OK && options->agreement) {
        sampling.dataset = options->validation ? options->validation : sampling.dataset;
        status = om_compare(&sampling, *int8, &known, options->agreement);
    }
    if (status == OM_OK && options->agreement) {
        om_note_agreement(snr, options);
    }
    om_image_set_free(&known);
    return status;
}

static om_status choose_destination(const om_model *model, const char *path, om_path *file) {
    OM_TRY(om_int8_destination(path, model->imported ? OM_ONNX_FILE : OM_WEIGHTS_FILE, file));
    return om_ends_with(file->text, ".onnx") ? om_check_int8_export(model, file) : OM_OK;
}

/* Fails unless a list of layers can stand for the model. */
static om_status check_fits_layers(const om_model *model) {
    OM_TRY(om_model_check_classifier(model));
    om_qnet net = {0};
    om_status status = lift(model, &net);
    om_qnet_free(&net);
    return status;
}

/* file is NULL if the result is not to be saved. */
static om_status quantize(om_sampling sampling, const om_quantize_options *options,
                          const om_path *file, om_model **int8) {
    const om_model *model = sampling.model;
    bool as_graph = model->imported && (!file || om_ends_with(file->text, ".onnx"));
    om_status status = model->imported ? check_fits_layers(model) : OM_OK;
    if (status == OM_OK) {
        return make_and_compare(sampling, options, as_graph, int8);
    }
    if (status == OM_ERROR_MEMORY) {
        return status;
    }
    return as_graph ? om_imported_quantize(&sampling, options, int8)
                    : OM_FAIL(OM_ERROR_UNSUPPORTED,
                              "a .safetensors file cannot hold this model in int8, so give a name "
                              "that ends in .onnx (%.800s)",
                              om_last_error());
}

om_status om_model_quantize(om_model *model, om_dataset *dataset, const char *path,
                            const om_quantize_options *options, om_model **int8) {
    if (int8) {
        *int8 = NULL;
    }
    if (!model || !dataset || !int8) {
        return OM_FAIL(OM_ERROR_ARGUMENT,
                       "om_model_quantize: the model, the data or the result's pointer is NULL");
    }
    OM_TRY(om_model_require_images(model));
    OM_TRY(om_model_require_float(model, "quantized again"));
    om_quantize_options read;
    OM_TRY(read_options(options, &read));
    om_path file;
    OM_TRY(path ? choose_destination(model, path, &file) : OM_OK);

    om_sampling sampling = {dataset, model, read.samples, read.seed, {read.on_progress, read.user}};
    om_status status = quantize(sampling, &read, path ? &file : NULL, int8);
    if (status == OM_OK && path) {
        status = om_model_write_int8(*int8, &file);
    }
    if (status != OM_OK) {
        om_model_destroy(*int8);
        *int8 = NULL;
    }
    return status;
}
