/* How a step's batch is cut into pieces: one part for each rank, and of that one for each pass. It
 * may change when a run is resumed, but the whole batch does not. */
#ifndef OM_TASKS_TRAIN_SPREAD_H
#define OM_TASKS_TRAIN_SPREAD_H

#include "tasks/train/settings.h"

/* Until it is decided, 0 is a field that was not given. */
typedef struct om_spread {
    int32_t ranks, passes;
    int32_t batch; /* A piece's size, as the run was first given it. */
    bool pools_statistics;
    bool pooling_given;
    om_precision wire;
} om_spread;

static inline int64_t om_spread_pieces(const om_spread *spread) {
    return (int64_t)spread->ranks * (spread->passes ? spread->passes : 1);
}

/* Those that batch norm sees apart. */
static inline int64_t om_spread_statistic_pieces(const om_spread *spread) {
    return om_spread_pieces(spread) / (spread->pools_statistics ? spread->ranks : 1);
}

/* Takes the batch out of settings, where it is a piece's. */
om_status om_spread_from_options(const om_train_options *options, om_train_settings *settings,
                                 om_spread *spread);

/* For a new run: puts any batch that was given back, as the whole. */
om_status om_spread_begin(om_spread *spread, om_train_settings *settings);

/* For a run whose settings are a checkpoint's. stored is its spread, or NULL if it had none. */
om_status om_spread_inherit(const json_t *stored, const om_train_settings *settings,
                            om_spread *spread);

/* Fails unless every piece of a batch of this size is large enough. */
om_status om_spread_check(const om_spread *spread, const om_train_settings *settings,
                          int32_t batch);

/* NULL if there is no memory. */
json_t *om_spread_to_json(const om_spread *spread);

#endif
