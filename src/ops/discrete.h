/* The ops that read or write integers. */
#ifndef OM_OPS_DISCRETE_H
#define OM_OPS_DISCRETE_H

#include "core/random.h"
#include "graph/graph.h"

extern const om_op om_op_cast;

/* Labels [N] as rows [N, K] of 0 and one 1. */
extern const om_op om_op_one_hot;

/* A label out of range ends the run, before it can reach the weights. */
om_status om_check_labels(const om_node *one_hot, const void *labels);

/* The elements of a generator. */
enum { OM_GENERATOR_SEED, OM_GENERATOR_COUNTER, OM_GENERATOR_LENGTH };

/* A generator with its counter raised by 1, which wraps around. */
extern const om_op om_op_advance;

static inline void om_advance(const void *generator, void *next) {
    uint64_t state[OM_GENERATOR_LENGTH];
    memcpy(state, generator, sizeof state);
    state[OM_GENERATOR_COUNTER]++;
    memcpy(next, state, sizeof state);
}

/* Its inputs are x and a generator, and its attribute is the rate, a double. It draws its mask
 * again for each derivative, so that no tape keeps one. */
extern const om_op om_op_dropout;

/* What every back end's dropout follows. */
typedef struct om_dropout_mask {
    uint64_t key, threshold;
    double scale;
} om_dropout_mask;

om_dropout_mask om_dropout_mask_of(const om_node *node, const void *generator);

/* index is row-major. */
static inline bool om_dropout_keeps(const om_dropout_mask *mask, int64_t index) {
    return om_random_bits(mask->key, (uint64_t)index) >> 11 >= mask->threshold;
}

#endif
