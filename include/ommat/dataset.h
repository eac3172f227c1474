/** Data sets: labelled images in folders, file lists or record files. Any number of threads may
 *  read one at once. */
#ifndef OMMAT_DATASET_H
#define OMMAT_DATASET_H

#include <ommat/status.h>

typedef struct om_dataset om_dataset;

/** Hears of a corrupt record or image, in a message that names its file and offset. Returns true
 *  to go on without it. It is called on the thread that called the library. */
typedef bool om_bad_sample_fn(const char *message, void *user);

typedef struct om_dataset_options {
    size_t size;              /**< Set by OM_DATASET. */
    om_bad_sample_fn *on_bad; /**< NULL: the first bad sample is an error, here or when read. */
    void *on_bad_user;
    const char *const *index_files; /**< DALI's or MXNet's, one for each path. Never required. */
    const char *image_key;          /**< A tf.Example's features. NULL: the usual ones. */
    const char *label_key;
    const char *classes_file; /**< Names for numbered labels, one a line. */
} om_dataset_options;

#define OM_DATASET(...) (&(om_dataset_options){.size = sizeof(om_dataset_options), __VA_ARGS__})

/** Opens count paths of one format, known by content, as one data set. */
OM_API om_status om_dataset_open(const char *const *paths, int count,
                                 const om_dataset_options *options, om_dataset **dataset);

/** Gives up the caller's reference. NULL is allowed. */
OM_API void om_dataset_release(om_dataset *dataset);

/** The data set owns it, and later releases may add fields. */
typedef struct om_dataset_info {
    const char *format; /**< "folder", "list", "tfrecord", "recordio", "lmdb" or "idx". */
    const char *name;   /**< For messages: its first path. */
    int64_t samples;
} om_dataset_info;

OM_API const om_dataset_info *om_dataset_describe(const om_dataset *dataset);

#endif
