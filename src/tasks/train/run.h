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
    int32_t batch_size;
    int64_t batches; /* In an epoch. */
    om_train_state state;
    om_learner learner;
    om_pipeline *pipeline;
    om_verdict *verdicts; /* For each validation sample. */
} om_run;

__attribute__((format(printf, 2, 3))) void om_run_note(const om_run *run, const char *format, ...);

/* setup.c: fills in a run that has its model, options and folder, up to the next step. */
om_status om_run_prepare(om_run *run, om_dataset *dataset);

/* loop.c: the remaining epochs, with their checkpoints. Leaves the last verdicts. */
om_status om_run_epochs(om_run *run);

/* results.c */
om_status om_run_write_metrics(const om_run *run);
om_status om_run_write_report(const om_run *run);

#endif
