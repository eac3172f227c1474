/* Logits to the likeliest classes. */
#ifndef OM_TASKS_RANKING_H
#define OM_TASKS_RANKING_H

#include <ommat/model.h>

/* The terms of a softmax. */
typedef struct om_class_odds {
    int32_t best; /* The first class with the largest logit. */
    double largest;
    double sum; /* Of exp(logit - largest). NaN if any logit is not finite. */
} om_class_odds;

om_class_odds om_class_odds_of(const float *logits, int32_t classes);
float om_class_probability(const om_class_odds *odds, float logit);

/* Fills top with the count best of the classes, without labels. The lower index wins a tie.
 * Fails if any logit is not finite. */
om_status om_rank_logits(const float *logits, int32_t classes, int32_t count, om_prediction *top);

/* How many classes come before this one in that order. */
int32_t om_rank_of_class(const float *logits, int32_t classes, int32_t index);

#endif
