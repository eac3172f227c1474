#include "tasks/ranking.h"

#include "core/error.h"
#include "core/memory.h"

#include <math.h>
#include <stdlib.h>

typedef struct score {
    float logit;
    int32_t index;
} score;

static int best_first(const void *left, const void *right) {
    const score *a = left;
    const score *b = right;
    if (a->logit != b->logit) {
        return a->logit > b->logit ? -1 : 1;
    }
    return a->index - b->index;
}

om_class_odds om_class_odds_of(const float *logits, int32_t classes) {
    om_class_odds odds = {0};
    for (int32_t i = 0; i < classes; i++) {
        odds.best = logits[i] > logits[odds.best] ? i : odds.best;
    }
    odds.largest = logits[odds.best];
    for (int32_t i = 0; i < classes; i++) {
        odds.sum += isfinite(logits[i]) ? exp(logits[i] - odds.largest) : NAN;
    }
    return odds;
}

float om_class_probability(const om_class_odds *odds, float logit) {
    return (float)(exp(logit - odds->largest) / odds->sum);
}

om_status om_rank_logits(const float *logits, int32_t classes, int32_t count, om_prediction *top) {
    for (int32_t i = 0; i < classes; i++) {
        if (!isfinite(logits[i])) {
            return OM_FAIL(OM_ERROR_FORMAT,
                           "the model's score for class %d is not finite: its weights are "
                           "damaged, or its mean and std are far off",
                           i);
        }
    }
    score *scores = om_alloc((size_t)classes, sizeof *scores);
    if (!scores) {
        return OM_ERROR_MEMORY;
    }
    for (int32_t i = 0; i < classes; i++) {
        scores[i] = (score){logits[i], i};
    }
    /* By logit, since small probabilities round to equal values. */
    qsort(scores, (size_t)classes, sizeof *scores, best_first);

    om_class_odds odds = om_class_odds_of(logits, classes);
    for (int32_t i = 0; i < count; i++) {
        top[i] = (om_prediction){.index = scores[i].index,
                                 .probability = om_class_probability(&odds, scores[i].logit)};
    }
    om_free(scores);
    return OM_OK;
}

int32_t om_rank_of_class(const float *logits, int32_t classes, int32_t index) {
    int32_t rank = 0;
    for (int32_t i = 0; i < classes; i++) {
        rank += i < index ? logits[i] >= logits[index] : logits[i] > logits[index];
    }
    return rank;
}
