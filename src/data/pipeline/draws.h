/* A sequence of random numbers that depends on its key alone. */
#ifndef OM_DATA_PIPELINE_DRAWS_H
#define OM_DATA_PIPELINE_DRAWS_H

#include "core/random.h"

/* What keys are derived for, so that no two uses share one. */
typedef enum om_purpose {
    OM_FOR_ORDER,
    OM_FOR_SAMPLE,
    OM_FOR_BATCH,
    OM_FOR_STAND_IN,
    OM_FOR_DEALING,
} om_purpose;

typedef struct om_draws {
    uint64_t key, count;
} om_draws;

static inline uint64_t om_key_for(om_purpose purpose, uint64_t seed, int64_t epoch, int64_t index) {
    uint64_t key = om_random_bits(om_random_bits(seed, 0), purpose);
    return om_random_bits(om_random_bits(key, (uint64_t)epoch), (uint64_t)index);
}

/* From 0 to count - 1. */
int64_t om_draw_below(om_draws *draws, int64_t count);

/* In [low, high). */
double om_draw_uniform(om_draws *draws, double low, double high);

/* With mean 0 and standard deviation 1. */
double om_draw_normal(om_draws *draws);

/* From the beta distribution whose parameters are both alpha, which is above 0. */
double om_draw_beta(om_draws *draws, double alpha);

#endif
