/** Data sets: labelled images in folders, file lists or record files.
 *
 *  Any number of threads may read records from one at once. Calls that can reach its callbacks
 *  (inspecting, packing, training, a pipeline's next batch) take one thread at a time. */
#ifndef OMMAT_DATASET_H
#define OMMAT_DATASET_H

#include <ommat/status.h>

/** An open data set. It counts its references. */
typedef struct om_dataset om_dataset;

/** Data has splits if it is a folder with train/ and val/ (or valid/, dev/ and the like), or files
 *  named so: train-00000-of-01024 and validation-00000-of-00128, train.rec and val.rec, or IDX's
 *  train and t10k. Data without splits opens whole, whichever is asked for. */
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
    om_dataset_progress_fn *on_progress;
    void *user; /**< For both. */
    /** DALI's or MXNet's, ending with NULL. They go with the record files by name, or else in
     *  order. Never required. */
    const char *const *index_files;
    const char *image_key; /**< A tf.Example's features. NULL: the usual ones. */
    const char *label_key;
    const char *classes_file; /**< Names for numbered labels, one a line, from label 0. */
    const char *file_root;    /**< Where a list's paths start. NULL: the list's own folder. */
    om_split split;
    int32_t threads; /**< For passes over the data. 0: one for each core. */
} om_dataset_options;

#define OM_DATASET(...) (&(om_dataset_options){.size = sizeof(om_dataset_options), __VA_ARGS__})

/** Opens count paths of one format, known by content, as one data set. A path may also be a glob,
 *  or a folder of record files. The callbacks must stay valid as long as the data set. */
OM_API om_status om_dataset_open(const char *const *paths, int count,
                                 const om_dataset_options *options, om_dataset **dataset);

typedef struct om_files_options {
    size_t size;              /**< Set by OM_FILES. */
    const char *root;         /**< Where relative paths start. NULL: the working folder. */
    const char *const *files; /**< Ending with NULL. NULL: search root. */
    const int32_t *labels;    /**< One for each of files. NULL: their places, from 0. */
    /** For a search: globs, ending with NULL, of which a name must match one. NULL: any name. */
    const char *const *file_filters, *const *folder_filters;
    int32_t case_sensitive; /**< Non-zero: the globs are. */
    int32_t reserved;
} om_files_options;

#define OM_FILES(...) (&(om_files_options){.size = sizeof(om_files_options), __VA_ARGS__})

/** Opens the given files, or those that a search by DALI's rules finds: the folders in root are
 *  numbered from 0 in byte order, whatever their names, and each holds its files directly. */
OM_API om_status om_dataset_open_files(const om_files_options *options, om_dataset **dataset);

/** Gives up the caller's reference. NULL is allowed. */
OM_API void om_dataset_release(om_dataset *dataset);

/** What is known without reading the samples. The data set owns it, and later releases may add
 *  fields. */
typedef struct om_dataset_info {
    const char *format; /**< "folder", "list", "files", "tfrecord", "recordio", "lmdb" or "idx". */
    const char *name;   /**< For messages: its first path. */
    int64_t samples;
    om_split split;      /**< The one that is open: OM_SPLIT_WHOLE if the data has none. */
    bool has_validation; /**< Whether the paths hold a validation split. */
    /** What may be pictures but is not among the samples: other image formats, images outside the
     *  class folders, broken links, and folders beside the splits, which count as one each. */
    int64_t left_out;
    const char *first_left_out; /**< Its path and the reason, or NULL. */
} om_dataset_info;

/** A data set's format, size and split. */
OM_API const om_dataset_info *om_dataset_describe(const om_dataset *dataset);

/** One class of an inspection. The data set owns it, and later releases may add fields. */
typedef struct om_class {
    int32_t label;          /**< As the samples have it. */
    const char *name;       /**< As the data has it, even if that is a number; or NULL. */
    const char *wordnet_id; /**< If the records state one, or NULL. */
    int64_t samples;        /**< 0 for an empty class folder. */
} om_class;

/** What om_dataset_inspect found. The data set owns it, and later releases may add fields. */
typedef struct om_inspection {
    int64_t bad;        /**< Samples that on_bad let pass. They count in no class. */
    int64_t unlabelled; /**< Sound ones whose label is not one whole number from 0 up. */
    int32_t classes;
} om_inspection;

/** Checks every record and decodes every image. */
OM_API om_status om_dataset_inspect(om_dataset *dataset, const om_inspection **inspection);

/** Class number index in order of label, or NULL past the last. */
OM_API const om_class *om_inspection_class(const om_inspection *inspection, int32_t index);

/** The name of format number index that om_dataset_pack writes, or NULL past the last. */
OM_API const char *om_pack_format_name(int index);

/** Hears of a record file that was written, and how many records it holds. */
typedef void om_packed_fn(const char *path, int64_t records, void *user);

typedef struct om_pack_options {
    size_t size;             /**< Set by OM_PACK. */
    om_packed_fn *on_packed; /**< Hears of each record file, once all are in place. */
    void *user;
    uint64_t seed;
    int32_t shuffle;  /**< 1: in an order that seed picks. 0: in the data's own. */
    int32_t reserved; /**< Zero. */
} om_pack_options;

#define OM_PACK(...) (&(om_pack_options){.size = sizeof(om_pack_options), __VA_ARGS__})

/** Writes the images and labels to path, with an index file and a file of class names. Data with
 *  several splits makes path a folder, with a record file for each. A failure leaves nothing
 *  behind. Only a file of the same format is replaced, and never one that the data set reads. */
OM_API om_status om_dataset_pack(om_dataset *dataset, const char *format, const char *path,
                                 const om_pack_options *options);

/** One sample as it is stored. */
typedef struct om_record om_record;

/** Reads sample number index, from 0, and verifies its checksums. It need not hold an image. */
OM_API om_status om_record_read(const om_dataset *dataset, int64_t index, om_record **record);

/** Frees a record. NULL is allowed. */
OM_API void om_record_destroy(om_record *record);

/** What a record holds. The record owns it, and later releases may add fields. */
typedef struct om_record_info {
    const char *name;     /**< Its file, and its offset if the file holds many. */
    const uint8_t *bytes; /**< All of it, less the framing. */
    size_t length;
    /** An image file if height is 0, and otherwise rows of RGB or grey pixels. NULL if there is
     *  neither. */
    const uint8_t *image;
    size_t image_length;
    int32_t height, width, channels;
    int32_t label;       /**< Its class, or -1. */
    const float *labels; /**< All that it has, whole or not. */
    size_t label_count;
} om_record_info;

/** A record's bytes, image and labels. */
OM_API const om_record_info *om_record_describe(const om_record *record);

/** Which list a tf.Example's feature holds. */
typedef enum om_feature_kind {
    OM_FEATURE_EMPTY = 0,
    OM_FEATURE_BYTES = 1,
    OM_FEATURE_FLOAT = 2,
    OM_FEATURE_INT64 = 3,
} om_feature_kind;

/** One value of an OM_FEATURE_BYTES feature. */
typedef struct om_byte_string {
    const uint8_t *bytes;
    size_t length;
} om_byte_string;

/** A key of a tf.Example, with its values. The record owns it, and later releases may add
 *  fields. */
typedef struct om_feature {
    const char *key;
    om_feature_kind kind;
    size_t count;
    const void *values; /**< om_byte_string, float or int64_t, as kind says. */
} om_feature;

/** Feature number index of a tf.Example, or NULL past the last. Other records have none. */
OM_API const om_feature *om_record_feature(const om_record *record, size_t index);

#endif
