#include "tasks/quantize/fallback.h"

#include "core/arithmetic.h"
#include "core/error.h"
#include "core/memory.h"
#include "tasks/quantize/noise.h"
#include "tasks/quantize/runner.h"

#include <fnmatch.h>
#include <stdlib.h>

/* Unless the user sets a goal, a layer stays in float only if it alone makes half of the noise that
 * is allowed. Noise that comes evenly from all is not worth their speed. */
enum { USUAL_MIN_SNR = 15, WRECKING_SNR = USUAL_MIN_SNR + 3, RANKING_PROBES = 8 };

static const char too_noisy[] = "in int8 it adds too much noise to the logits";

static bool can_be_chosen(const om_qlayer *layer) {
    return layer->kind != OM_QINPUT && !om_layer_only_moves(layer);
}

static bool is_named(const om_qlayer *layer, const char *const *globs) {
    bool named = false;
    for (; globs && *globs; globs++) {
        named = named || fnmatch(*globs, layer->name, 0) == 0;
    }
    return named && can_be_chosen(layer);
}

static om_status check_list(const om_qnet *net, const char *const *globs) {
    for (; globs && *globs; globs++) {
        bool found = false;
        for (int32_t i = 0; i < net->count; i++) {
            found = found || is_named(&net->layers[i], (const char *[]){*globs, NULL});
        }
        if (!found) {
            return OM_FAIL(OM_ERROR_ARGUMENT,
                           "%.200s matches no layer that computes; their names run from %s to %s",
                           *globs, net->layers[1].name, net->layers[net->count - 1].name);
        }
    }
    return OM_OK;
}

om_status om_check_globs(const om_qnet *net, const om_quantize_options *options) {
    OM_TRY(check_list(net, options->float_layers));
    return check_list(net, options->int8_layers);
}

/* Of the logits, on at most so many probes. */
static om_status measure(const om_draft *draft, const om_choice *choices, int32_t probes,
                         double *snr) {
    om_qnet net;
    OM_TRY(om_draft_assemble(draft, choices, &net));
    om_runner runner;
    om_status status = om_runner_open(&runner, &net, false, &draft->device);
    om_powers powers = {0};
    for (int32_t i = 0; status == OM_OK && i < om_min(probes, draft->seen.probe_count); i++) {
        const om_tensor *exact = draft->seen.logits[i];
        status = om_runner_run(&runner, draft->seen.probes[i]);
        if (status == OM_OK) {
            om_add_logits(&powers, exact->data, runner.outputs[0]->data,
                          om_shape_count(&exact->shape));
        }
    }
    om_runner_close(&runner);
    om_qnet_free(&net);
    *snr = fmax(om_decibels(powers), -INFINITY); /* NaN is the worst. */
    return status;
}

typedef struct suspect {
    int32_t layer;
    double snr; /* Of the logits, if it alone is int8. */
} suspect;

typedef struct search {
    om_draft *draft;
    om_progress progress;
    om_choice *trial;
    suspect *suspects;
    int32_t count;
} search;

static int noisiest_first(const void *first, const void *second) {
    const suspect *a = first;
    const suspect *b = second;
    return a->snr != b->snr ? (a->snr > b->snr) - (a->snr < b->snr) : a->layer - b->layer;
}

static om_status rank(search *self) {
    const om_draft *draft = self->draft;
    for (int32_t i = 0; i < draft->exact.count; i++) {
        const om_choice *choice = &draft->choices[i];
        self->trial[i].reason = too_noisy;
        if (can_be_chosen(&draft->exact.layers[i]) && !choice->reason && !choice->wanted) {
            self->suspects[self->count++].layer = i;
        }
    }
    for (int32_t i = 0; i < self->count; i++) {
        suspect *each = &self->suspects[i];
        self->trial[each->layer].reason = NULL;
        OM_TRY(measure(draft, self->trial, RANKING_PROBES, &each->snr));
        self->trial[each->layer].reason = too_noisy;
        OM_TRY(om_progress_report(&self->progress, "trying layers", i + 1, self->count));
    }
    qsort(self->suspects, (size_t)self->count, sizeof *self->suspects, noisiest_first);
    return OM_OK;
}

static void keep_in_float(const search *self, int32_t count) {
    for (int32_t i = 0; i < self->count; i++) {
        self->draft->choices[self->suspects[i].layer].reason = i < count ? too_noisy : NULL;
    }
}

/* Bisects for the fewest that are enough. */
static om_status keep_noisiest(const search *self, int32_t most, double min_snr, bool *met) {
    int32_t too_few = 0;
    int32_t enough = most + 1;
    while (enough - too_few > 1) {
        int32_t count = (too_few + enough) / 2;
        double snr = 0;
        keep_in_float(self, count);
        OM_TRY(measure(self->draft, self->draft->choices, OM_PROBES, &snr));
        *(snr >= min_snr ? &enough : &too_few) = count;
    }
    *met = enough <= most;
    keep_in_float(self, *met ? enough : most);
    return OM_OK;
}

om_status om_choose_float_layers(om_draft *draft, const om_quantize_options *options, bool *met) {
    size_t layers = (size_t)draft->exact.count;
    for (size_t i = 0; i < layers; i++) {
        draft->choices[i].wanted = is_named(&draft->exact.layers[i], options->int8_layers);
        if (is_named(&draft->exact.layers[i], options->float_layers) && !draft->choices[i].wanted) {
            draft->choices[i].reason = "that was asked for";
        }
    }
    double min_snr = options->min_snr ? *options->min_snr : USUAL_MIN_SNR;
    double snr = INFINITY;
    OM_TRY(min_snr > 0 ? measure(draft, draft->choices, OM_PROBES, &snr) : OM_OK);
    *met = snr >= min_snr;
    if (*met) {
        return OM_OK;
    }
    search self = {draft,
                   {options->on_progress, options->user},
                   om_alloc(layers, sizeof(om_choice)),
                   om_alloc(layers, sizeof(suspect)),
                   0};
    om_status status = self.trial && self.suspects ? rank(&self) : OM_ERROR_MEMORY;
    if (status == OM_OK) {
        int32_t most = 0;
        while (most < self.count && (options->min_snr || self.suspects[most].snr < WRECKING_SNR)) {
            most++;
        }
        status = keep_noisiest(&self, most, min_snr, met);
    }
    om_free(self.trial);
    om_free(self.suspects);
    return status;
}
