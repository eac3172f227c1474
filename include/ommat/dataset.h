/** Data sets: labelled images in folders, file lists or record files.
 *
 *  Any number of threads may read records from one at once. Calls that can reach its callbacks
 *  (inspecting, packing, training, a pipeline's next batch) take one thread at a time. */
#ifndef OMMAT_DATASET_H
#define OMMAT_DATASET_H

#include <ommat/status.h>

typedef struct om_dataset om_dataset;

/** Data has splits if it is a folder with train/ and val/ (or valid/, validation/), or files named
 *  so: train-00000-of-01024 and validation-00000-of-00128, train.rec and val.rec, or IDX's train
 *  and t10k. Data without splits opens whole, whichever is asked for. */
typedef enum om_split {
    OM_SPLIT_WHOLE = 0,
    OM_SPLIT_TRAIN = 1,
    OM_SPLIT_VALIDATION = 2, /**< An error if the data has splits, but not this one. */
} om_split;

/** Hears of a corrupt record or image, in a message that names its file and offset. Returns true
 *  to go on without it. It is called on the thread that called the library. */
typedef bool om_bad_sample_fn(const char *message, void *user);

/** Hears how far a pass over the data has come, on the thread that called the library. Returns
 *  false to end it with OM_ERROR_CANCELLED. */
typedef bool om_dataset_progress_fn(const char *activity, int64_t done, int64_t total, void *user);

typedef struct om_dataset_options {
    size_t size;              /**< Set by OM_DATASET. */
    om_bad_sample_fn *on_bad; /**< NULL: the first bad sample is an error, here or when read. */
    void *on_bad_user;
    om_dataset_progress_fn *on_progress;
    void *on_progress_user;
    /** DALI's or MXNet's, ending with NULL. They go with the record files by name, or else in
     *  order. Never required. */
    const char *const *index_files;
    const char *image_key; /**< A tf.Example's features. NULL: the usual ones. */
    const char *label_key;
    const char *classes_file; /**< Names for numbered labels, one a line, from label 0. */
    om_split split;
    int32_t threads; /**< For passes over the data. 0: one for each core. */
} om_dataset_options;

#define OM_DATASET(...) (&(om_dataset_options){.size = sizeof(om_dataset_options), __VA_ARGS__})

/** Opens count paths of one format, known by content, as one data set. A path may also be a glob,
 *  or a folder of record files. The callbacks must stay valid as long as the data set. */
OM_API om_status om_dataset_open(const char *const *paths, int count,
                                 const om_dataset_options *options, om_dataset **dataset);

/** Gives up the caller's reference. NULL is allowed. */
OM_API void om_dataset_release(om_dataset *dataset);

/** The data set owns it, and later releases may add fields. */
typedef struct om_dataset_info {
    const char *format; /**< "folder", "list", "tfrecord", "recordio", "lmdb" or "idx". */
    const char *name;   /**< For messages: its first path. */
    int64_t samples;
    om_split split;      /**< The one that is open: OM_SPLIT_WHOLE if the data has none. */
    bool has_validation; /**< Whether the paths hold a validation split. */
} om_dataset_info;

OM_API const om_dataset_info *om_dataset_describe(const om_dataset *dataset);

#endif
