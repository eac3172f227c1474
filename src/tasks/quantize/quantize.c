/* From a float model and some images to an int8 model. */
#include "core/error.h"
#include "core/options.h"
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
    if ((unsigned)options->calibration > OM_CALIBRATE_LEAST_ERROR) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "unknown calibration %d", (int)options->calibration);
    }
    if (options->percentile == 0) {
        options->percentile = 99.999;
    } else if (!options->calibration || options->calibration == OM_CALIBRATE_PERCENTILE) {
        options->calibration = OM_CALIBRATE_PERCENTILE;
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
    /* A model takes any size. At this one no axis passes for the batch's, and SAME shows. */
    OM_TRY(om_lift(model->function, &OM_SHAPE(2, info->channels, 512, 512), net));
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
                            const om_quantize_options *options, double *snr, om_model **int8) {
    OM_TRY(calibrate(draft, sampling, options));
    OM_TRY(om_draft_round(draft, options));
    OM_TRY(om_choose_float_layers(draft, options, snr));
    om_note_draft(draft, &sampling->model->classifier.preprocessing, *snr, options);
    om_qnet net;
    OM_TRY(om_draft_assemble(draft, draft->choices, &net));
    om_status status =
        options->on_layer ? om_report_layers(draft, &net, options->on_layer, options->user) : OM_OK;
    if (status == OM_OK) {
        status = om_model_of_int8(sampling->model, &net, int8);
    }
    om_qnet_free(&net);
    return status;
}

static om_status make_and_compare(om_sampling sampling, const om_quantize_options *options,
                                  om_model **int8) {
    const om_device_options *device = &sampling.model->device;
    om_draft draft = {.device = *OM_DEVICE(.device = device->device, .threads = device->threads)};
    double snr = 0;
    om_status status = make_model(&draft, &sampling, options, &snr, int8);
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

om_status om_model_quantize(om_model *model, om_dataset *dataset, const char *path,
                            const om_quantize_options *options, om_model **int8) {
    if (int8) {
        *int8 = NULL;
    }
    if (!model || !dataset || !int8) {
        return OM_FAIL(OM_ERROR_ARGUMENT,
                       "om_model_quantize: the model, the data or the result's pointer is NULL");
    }
    OM_TRY(om_model_require_float(model, "quantized again"));
    om_quantize_options read;
    OM_TRY(read_options(options, &read));
    om_path file;
    OM_TRY(path ? om_int8_destination(path, &file) : OM_OK);

    om_sampling sampling = {dataset, model, read.samples, read.seed, {read.on_progress, read.user}};
    om_status status = make_and_compare(sampling, &read, int8);
    if (status == OM_OK && path) {
        status = om_model_write_int8(*int8, &file);
    }
    if (status != OM_OK) {
        om_model_destroy(*int8);
        *int8 = NULL;
    }
    return status;
}
