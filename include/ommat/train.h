/** Training and scoring a model on a data set.
 *
 *  Classes are matched to the model's by name, and data that could be mislabelled is refused.
 *  Callbacks may be NULL, and run on the calling thread. The library owns what they are given, and
 *  later releases may add fields to it. */
#ifndef OMMAT_TRAIN_H
#define OMMAT_TRAIN_H

#include <ommat/feed.h>
#include <ommat/group.h>

/** Hears, in one line, of a choice or an assumption that the user should know of. */
typedef void om_note_fn(const char *message, void *user);

/** How far a pass over the data has come. */
typedef struct om_task_progress {
    int32_t epoch;            /**< From 1; 0 in om_evaluate. */
    int32_t epochs;           /**< In all. */
    int64_t done, total;      /**< Samples of this pass over the data. */
    double loss;              /**< Their mean. */
    double images_per_second; /**< In this pass. */
    double data_wait_share;   /**< Of this pass's time, from 0 to 1. */
    double seconds_left;      /**< Of the whole call. */
    bool evaluating;          /**< Whether this pass scores the model. */
} om_task_progress;

/** Called after each batch. Returns false to end the call with OM_ERROR_CANCELLED. */
typedef bool om_task_progress_fn(const om_task_progress *progress, void *user);

/** How well a classifier did. Start with {.size = sizeof(om_scores)}, so that later releases can
 *  add fields. */
typedef struct om_scores {
    size_t size;
    int64_t count;     /**< Each sample once, less the bad ones that were skipped. */
    double top1, top5; /**< From 0 to 1. The lower index wins a tie. */
    double loss;       /**< The mean cross-entropy. */
} om_scores;

typedef struct om_evaluate_options {
    size_t size; /**< Set by OM_EVALUATION. */
    om_note_fn *on_note;
    om_task_progress_fn *on_progress;
    void *user;
    int32_t batch_size; /**< 0: by the input's size. */
    int32_t reserved;   /**< Zero. */
    om_group *group;    /**< Each rank scores a part of the data, and all get the whole's scores. */
} om_evaluate_options;

#define OM_EVALUATION(...)                                                                         \
    (&(om_evaluate_options){.size = sizeof(om_evaluate_options), __VA_ARGS__})

/** Scores a classifier on each sample once, with the model's own preprocessing. */
OM_API om_status om_evaluate(om_model *model, om_dataset *dataset,
                             const om_evaluate_options *options, om_scores *scores);

/** The figures of a finished epoch. */
typedef struct om_epoch {
    int32_t epoch;             /**< From 1. */
    int32_t epochs;            /**< In all. */
    double loss, top1;         /**< On the augmented batches, as training went. */
    double val_loss, val_top1; /**< NaN without validation data. */
    double rate;               /**< The learning rate of the last step. */
    double images_per_second, data_wait_share;
    const char *json; /**< All but epochs, as its line of the metrics file. */
} om_epoch;

/** Called after each epoch and its validation. */
typedef void om_epoch_fn(const om_epoch *epoch, void *user);

/** The optimizer that om_train uses. */
typedef enum om_optimizer_kind {
    OM_OPTIMIZER_DEFAULT = 0, /**< AdamW. */
    OM_OPTIMIZER_ADAMW = 1,
    OM_OPTIMIZER_SGD = 2, /**< With Nesterov's momentum of 0.9. */
} om_optimizer_kind;

/** What to do about a folder that is not empty. */
typedef enum om_train_start {
    OM_START_NEW = 0,       /**< Fail. */
    OM_START_RESUME = 1,    /**< Go on from its checkpoint, or start if there is none yet. */
    OM_START_OVERWRITE = 2, /**< Replace an earlier run's files, and leave others. */
} om_train_start;

/** A setting left at 0 or NULL is chosen to suit the model and the data. On resuming it is the
 *  checkpoint's, and one that is given must agree with that. */
typedef struct om_train_options {
    size_t size;            /**< Set by OM_TRAINING. */
    om_dataset *validation; /**< NULL: a share of each class is held out. */
    om_note_fn *on_note;
    om_task_progress_fn *on_progress; /**< Cancelling saves a checkpoint. */
    om_epoch_fn *on_epoch;
    void *user;
    const om_augmentation *augmentation;
    const uint64_t *seed; /**< For the order, the augmentation and the held-out samples. */
    const double *weight_decay;
    const double *label_smoothing;
    const double *holdout;     /**< That share, from 0 to below 1. */
    double rate;               /**< The peak learning rate. A new head's may be higher. */
    double checkpoint_seconds; /**< Between checkpoints within an epoch. 0 means 300. */
    int32_t epochs;
    /** Of one pass on one rank. A step has this times ranks times accumulate. */
    int32_t batch_size;
    om_optimizer_kind optimizer;
    om_train_start start;
    /** Above 0: batch norm uses its running statistics, and leaves them. Below 0: it updates them.
     */
    int32_t keep_statistics;
    int32_t reserved; /**< Zero. */

    /* These may change on resuming. A step then keeps its samples, and is cut anew. */
    /** Its ranks share each batch, and all end with the same model. Rank 0 alone uses the folder.
     *  Every rank's callbacks are called, and one that cancels stops all. */
    om_group *group;
    int32_t accumulate; /**< Passes whose gradients make one step. 0 means 1. */
    /** Above 0: batch norm's statistics are of all ranks' samples. Below 0: not, even on resuming.
     */
    int32_t sync_batch_norm;
    om_precision wire; /**< Of the gradients between ranks: f32, the default, or bf16. */
    int32_t reserved2; /**< Zero. */
} om_train_options;

#define OM_TRAINING(...) (&(om_train_options){.size = sizeof(om_train_options), __VA_ARGS__})

/** Trains model in place, all but what om_model_freeze has frozen. folder gets
 *  checkpoints and metrics on the way, and at the end the model and a report. No other thread may
 *  use the model meanwhile.
 *
 *  Unless the data's classes are the model's, the model gets a new last layer, and pointers to its
 *  old labels and module become invalid. After a failure its weights are those of some step. */
OM_API om_status om_train(om_model *model, om_dataset *dataset, const char *folder,
                          const om_train_options *options);

#endif
