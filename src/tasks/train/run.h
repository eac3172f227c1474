/* A training run: what its parts share. */
#ifndef OM_TASKS_TRAIN_RUN_H
#define OM_TASKS_TRAIN_RUN_H

#include "tasks/train/checkpoint.h"
#include "tasks/train/folder.h"

typedef struct om_run {
    om_model *model;
    om_train_options options;
    om_run_folder folder;
    om_dataset *training, *validation; /* With the model's indices. The second may be NULL. */
    bool held_out;                     /* Whether validation was drawn from the training data. */
    int32_t unlearnt;                  /* Classes that the user has been warned of. */
    int32_t batch_size;
    int64_t batches; /* In an epoch. */
    om_train_state state;
    om_learner learner;
    om_pipeline *pipeline;
    om_verdict *verdicts;  /* For each validation sample. */
    bool stopped_together; /* Which is no failure of the group. */
} om_run;

static inline int64_t om_count_samples(const om_dataset *dataset) {
    return dataset ? om_dataset_describe(dataset)->samples : 0;
}

/* notes.c */
__attribute__((format(printf, 2, 3))) void om_run_note(const om_run *run, const char *format, ...);
void om_run_announce(const om_run *run);
void om_run_note_spread(const om_run *run);
om_status om_run_note_unlearnt(om_run *run); /* Classes with no samples, or only skipped ones. */

/* setup.c: fills in a run that has its model, options and folder, up to the next step. */
om_status om_run_prepare(om_run *run, om_dataset *dataset);

/* loop.c: the remaining epochs, with their checkpoints. Leaves the last verdicts. */
om_status om_run_epochs(om_run *run);

typedef struct om_epoch_line {
    char text[512];
} om_epoch_line;

/* results.c */
om_status om_format_epoch(const om_epoch *epoch, om_epoch_line *line);
om_status om_run_write_metrics(const om_run *run);
om_status om_run_write_report(const om_run *run);

#endif
