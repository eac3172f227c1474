#include "tasks/quantize/notes.h"

#include "core/error.h"
#include "tasks/quantize/names.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

/* Photos deviate by about 60 of a pixel's 255 levels. */
enum { ENOUGH_IMAGES = 100, LEAST_DEVIATION = 5 };

/* In decibels: logits that are poor or fair whatever the goal, and a loss that is more than chance.
 */
enum { POOR_SNR = 10, FAIR_SNR = 15, LARGE_LOSS = 6 };

void om_quantize_note(const om_quantize_options *options, const char *format, ...) {
    if (options->on_note) {
        char note[OM_MESSAGE_BYTES];
        va_list arguments;
        va_start(arguments, format);
        (void)vsnprintf(note, sizeof note, format, arguments);
        va_end(arguments);
        options->on_note(note, options->user);
    }
}

/* Of the channel that varies most, in the levels that the pixels had. */
static double deviation_of(const om_moments *input, const om_preprocessing *recipe) {
    double most = 0;
    for (int64_t c = 0; c < input->channels; c++) {
        most = fmax(most, sqrt(input->covariances[c][c]) * fabs(recipe->std[c] / recipe->rescale));
    }
    return most;
}

static void note_images(const om_draft *draft, const om_preprocessing *recipe,
                        const om_quantize_options *options) {
    long long images = draft->seen.images.count;
    if (images < ENOUGH_IMAGES) {
        om_quantize_note(
            options, "calibrated on only %lld image%s, so others may be clipped: give %d or more",
            images, images == 1 ? "" : "s", ENOUGH_IMAGES);
    }
    double deviation = deviation_of(&draft->seen.layers[0].moments, recipe);
    if (deviation < LEAST_DEVIATION) {
        om_quantize_note(options,
                         "the calibration images are nearly blank (their pixels deviate by %.1f of "
                         "255 levels), so ordinary ones will be clipped",
                         deviation);
    }
}

static void note_float_layers(const om_draft *draft, const om_quantize_options *options) {
    bool any_int8 = false;
    for (int32_t i = 0; i < draft->exact.count; i++) {
        any_int8 |= om_can_be_chosen(&draft->exact.layers[i]) && !draft->choices[i].reason;
    }
    if (!any_int8) {
        om_quantize_note(options, "every layer stays in float, so the result is not int8 at all, "
                                  "and neither smaller nor faster");
    }
    for (int32_t i = 0; any_int8 && i < draft->exact.count; i++) {
        if (draft->choices[i].reason) {
            om_quantize_note(options, "%s stays in float: %s", draft->exact.layers[i].name,
                             draft->choices[i].reason);
        }
    }
}

static bool forces_any(const om_quantize_options *options) {
    return options->force_int8 && *options->force_int8;
}

void om_note_draft(const om_draft *draft, const om_preprocessing *recipe, double snr,
                   const om_quantize_options *options) {
    note_float_layers(draft, options);
    note_images(draft, recipe, options);
    if (*options->min_snr > 0 && snr < *options->min_snr) {
        om_quantize_note(
            options, "the logits have %.1f dB, and the goal of %g dB is out of reach%s", snr,
            *options->min_snr, forces_any(options) ? " with these layers forced to int8" : "");
    }
}

void om_note_agreement(double snr, const om_quantize_options *options) {
    double found = options->agreement->snr;
    bool lost = found < snr - LARGE_LOSS;
    if (found >= (lost ? fmax(FAIR_SNR, *options->min_snr) : POOR_SNR)) {
        return;
    }
    const char *advice = "calibrate on more images like those that they were compared on";
    if (!lost) {
        advice = snr < *options->min_snr && forces_any(options)
                     ? "force fewer layers to int8 (--force-int8)"
                     : "a higher goal (--min-snr) keeps more layers in float";
    }
    om_quantize_note(options, "the models agree poorly, at %.1f dB: %s", found, advice);
}
