/* From a float model and some images to an int8 model. */
#include "core/error.h"
#include "core/options.h"
#include "formats/int8/file.h"
#include "tasks/quantize/equalize.h"
#include "tasks/quantize/fallback.h"
#include "tasks/quantize/lift.h"
#include "tasks/quantize/table.h"

#include <stdio.h>

OM_ENDS_WITH(om_quantize_options, reserved);

enum { FEW_IMAGES = 16 };

static om_status read_options(const om_quantize_options *given, om_quantize_options *options) {
    OM_TRY(om_options_read(options, sizeof *options, given));
    OM_TRY(om_options_check_reserved(options->reserved));
    if ((unsigned)options->calibration > OM_CALIBRATE_LEAST_ERROR) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "unknown calibration %d", (int)options->calibration);
    }
    if (options->percentile == 0) {
        options->percentile = 99.999;
    } else if (options->calibration != OM_CALIBRATE_PERCENTILE) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "a percentile needs calibration by percentile");
    }
    if (!(options->percentile > 50 && options->percentile <= 100)) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "the percentile is %g, but must be above 50, up to 100",
                       options->percentile);
    }
    return !options->min_snr || *options->min_snr >= 0
               ? OM_OK
               : OM_FAIL(OM_ERROR_ARGUMENT, "the least SNR is %g, but must be 0 or more",
                         *options->min_snr);
}

static void tell(const om_draft *draft, bool good_enough, const om_quantize_options *options) {
    char note[OM_MESSAGE_BYTES];
    if (draft->seen.images < FEW_IMAGES) {
        (void)snprintf(
            note, sizeof note,
            "calibrated on only %lld image%s, so others may be clipped: give 100 or more",
            (long long)draft->seen.images, draft->seen.images == 1 ? "" : "s");
        options->on_note(note, options->user);
    }
    for (int32_t i = 0; i < draft->exact.count; i++) {
        if (draft->choices[i].reason) {
            (void)snprintf(note, sizeof note, "%s stays in float: %s", draft->exact.layers[i].name,
                           draft->choices[i].reason);
            options->on_note(note, options->user);
        }
    }
    if (!good_enough) {
        options->on_note("the logits are still noisy: check the model's accuracy, and set a least "
                         "SNR (--min-snr) to keep more layers in float",
                         options->user);
    }
}

static om_status make_net(om_draft *draft, const om_sampling *sampling,
                          const om_quantize_options *options, om_qnet *net) {
    const om_model *model = sampling->model;
    /* A model takes any size. At this one no axis passes for the batch's, and SAME shows. */
    OM_TRY(om_lift(model->function, &OM_SHAPE(2, model->info.channels, 512, 512), &draft->exact));
    OM_TRY(om_check_globs(&draft->exact, options));
    OM_TRY(options->no_equalization ? OM_OK : om_equalize(&draft->exact, sampling, &draft->device));
    OM_TRY(om_observe(&draft->exact, sampling, &draft->device, &draft->seen));
    OM_TRY(om_draft_round(draft, options));
    bool good_enough = false;
    OM_TRY(om_choose_float_layers(draft, options, &good_enough));
    OM_TRY(om_draft_assemble(draft, draft->choices, net));
    if (options->on_note) {
        tell(draft, good_enough, options);
    }
    return options->on_layer ? om_report_layers(draft, net, options->on_layer, options->user)
                             : OM_OK;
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

    om_draft draft = {
        .device = *OM_DEVICE(.device = model->device.device, .threads = model->device.threads)};
    om_sampling sampling = {dataset, model, read.samples, read.seed, {read.on_progress, read.user}};
    om_qnet net = {0};
    om_status status = make_net(&draft, &sampling, &read, &net);
    om_draft_free(&draft);
    if (status == OM_OK) {
        status = om_model_of_int8(model, &net, path ? &file : NULL, int8);
    }
    om_qnet_free(&net);
    return status;
}
