/* A run's whole state in one safetensors file. docs/fine-tuning.md has the format, which every
 * later release must go on reading. */
#ifndef OM_TASKS_TRAIN_CHECKPOINT_H
#define OM_TASKS_TRAIN_CHECKPOINT_H

#include "formats/safetensors.h"
#include "tasks/report.h"
#include "tasks/train/learner.h"

/* How far a run has come. The sums are of the epoch under way. */
typedef struct om_train_position {
    int32_t epoch; /* Finished ones. */
    int64_t batch; /* Learnt from, in the next. */
    double loss_sum, correct, seconds, waited_seconds;
} om_train_position;

/* All but the tensors. */
typedef struct om_train_state {
    om_train_settings settings;
    om_spread spread;
    json_t *inputs;   /* See om_inputs_fingerprint. */
    char machine[64]; /* What else the bits depend on. */
    om_train_position position;
    om_epoch *history; /* With room for every epoch. */
} om_train_state;

/* An epoch as the metrics file and checkpoints have it; NULL without memory. */
json_t *om_epoch_to_json(const om_epoch *epoch);

om_status om_checkpoint_write(const om_train_state *state, const om_learner *learner,
                              const char *path);

typedef struct om_checkpoint {
    om_safetensors file;
    json_t *record;
    json_t *settings, *spread, *inputs; /* Parts of the record. The second may be NULL. */
    const char *machine;
} om_checkpoint;

/* These give the cause of a failure, but not the path. Rank 0 alone reads the file, and path is
 * NULL there if it has none: record then stays NULL on every rank. Close it even on failure. */
om_status om_checkpoint_open(om_group *group, const char *path, om_checkpoint *checkpoint);

/* Fills in the state's position and history, and the learner's tensors. An epoch has so many
 * batches. */
om_status om_checkpoint_restore(om_group *group, const om_checkpoint *checkpoint, int64_t batches,
                                om_train_state *state, om_learner *learner);

void om_checkpoint_close(om_checkpoint *checkpoint);

#endif
