#include "tasks/quantize/fallback.h"

#include "core/arithmetic.h"
#include "core/error.h"
#include "core/memory.h"
#include "tasks/quantize/names.h"
#include "tasks/quantize/noise.h"
#include "tasks/quantize/runner.h"

#include <stdlib.h>

enum { RANKING_PROBES = 8 };

/* A goal that is out of reach gives way to one this many decibels below the best that is not. */
enum { SHORT_OF_BEST = 3 };

static const char too_noisy[] = "in int8 it adds too much noise to the logits";

om_status om_measure_logits(const om_draft *draft, const om_qnet *net, int32_t probes,
                            double *snr) {
    om_runner runner;
    om_status status = om_runner_open(&runner, net, false, &draft->device);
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
    *snr = fmax(om_decibels(powers), -INFINITY); /* NaN is the worst. */
    return status;
}

om_status om_measure_draft(void *draft, const om_choice *choices, int32_t probes, double *snr) {
    om_qnet net;
    OM_TRY(om_draft_assemble(draft, choices, &net));
    om_status status = om_measure_logits(draft, &net, probes, snr);
    om_qnet_free(&net);
    return status;
}

typedef struct suspect {
    int32_t layer;
    double snr; /* Of the logits, if it alone is int8. */
} suspect;

typedef struct search {
    om_draft *draft;
    om_measure_fn *measure;
    void *user;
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

static void list_suspects(search *self) {
    const om_draft *draft = self->draft;
    for (int32_t i = 0; i < draft->exact.count; i++) {
        const om_choice *choice = &draft->choices[i];
        self->trial[i].reason = too_noisy;
        if (om_can_be_chosen(&draft->exact.layers[i]) && !choice->reason && !choice->wanted) {
            self->suspects[self->count++].layer = i;
        }
    }
}

static om_status rank(search *self) {
    for (int32_t i = 0; i < self->count; i++) {
        suspect *each = &self->suspects[i];
        self->trial[each->layer].reason = NULL;
        OM_TRY(self->measure(self->user, self->trial, RANKING_PROBES, &each->snr));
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

/* Bisects for the fewest that are enough, given that none are too few and all are enough. */
static om_status keep_noisiest(const search *self, double min_snr) {
    int32_t too_few = 0;
    int32_t enough = self->count;
    while (enough - too_few > 1) {
        int32_t count = (too_few + enough) / 2;
        double snr = 0;
        keep_in_float(self, count);
        OM_TRY(self->measure(self->user, self->draft->choices, OM_PROBES, &snr));
        *(snr >= min_snr ? &enough : &too_few) = count;
    }
    keep_in_float(self, enough);
    return OM_OK;
}

/* snr is that with no suspect in float. */
static om_status improve(search *self, double snr, double min_snr) {
    double best = 0;
    list_suspects(self);
    keep_in_float(self, self->count);
    OM_TRY(self->measure(self->user, self->draft->choices, OM_PROBES, &best));
    keep_in_float(self, 0);
    double goal = best >= min_snr ? min_snr : best - SHORT_OF_BEST;
    if (snr >= goal) {
        return OM_OK;
    }
    OM_TRY(rank(self));
    return keep_noisiest(self, goal);
}

om_status om_choose_float_layers(om_draft *draft, om_measure_fn *measure, void *user,
                                 const om_quantize_options *options, double *snr) {
    size_t layers = (size_t)draft->exact.count;
    for (size_t i = 0; i < layers; i++) {
        draft->choices[i].wanted = om_is_forced_to_int8(&draft->exact.layers[i], options);
        if (om_is_kept_in_float(&draft->exact.layers[i], options)) {
            draft->choices[i].reason = "that was asked for";
        }
    }
    double min_snr = *options->min_snr;
    OM_TRY(measure(user, draft->choices, OM_PROBES, snr));
    if (min_snr == 0 || *snr >= min_snr) {
        return OM_OK;
    }
    search self = {draft,
                   measure,
                   user,
                   {options->on_progress, options->user},
                   om_alloc(layers, sizeof(om_choice)),
                   om_alloc(layers, sizeof(suspect)),
                   0};
    om_status status =
        self.trial && self.suspects ? improve(&self, *snr, min_snr) : OM_ERROR_MEMORY;
    om_free(self.trial);
    om_free(self.suspects);
    return status == OM_OK ? measure(user, draft->choices, OM_PROBES, snr) : status;
}
