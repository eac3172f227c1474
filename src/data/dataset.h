/* Reading samples from a data set, whatever its format. */
#ifndef OM_DATA_DATASET_H
#define OM_DATA_DATASET_H

#include "data/image.h"

#include <ommat/dataset.h>

enum { OM_NO_LABEL = INT32_MIN };

/* Start with a zeroed one, and read into it again and again: it keeps its buffers. */
typedef struct om_sample {
    const uint8_t *bytes; /* An image file's, or NULL if the record holds pixels. */
    size_t length;
    om_image pixels; /* RGB or grey, if bytes is NULL. The sample owns them. */
    int32_t label;   /* OM_NO_LABEL unless the record has exactly one, a whole number. */
    struct om_contents *contents; /* What the above were taken from. */
} om_sample;

/* Any thread may call it. A failure's message names the file and the offset. */
om_status om_dataset_read(const om_dataset *dataset, int64_t index, om_sample *sample);
void om_sample_free(om_sample *sample);

/* The two halves of om_dataset_read. */
om_status om_read_contents(const om_dataset *dataset, int64_t index, om_sample *sample);
om_status om_find_sample_image(const om_dataset *dataset, int64_t index, om_sample *sample);

/* Of a sample that has been read: all its labels; and its feature of that key, or NULL. */
const float *om_sample_numbers(const om_sample *sample, size_t *count);
const om_feature *om_sample_feature(const om_sample *sample, const char *key);

/* Passes status on; a failure's message gains the sample's file and offset. */
om_status om_blame_sample(om_status status, const om_dataset *dataset, int64_t index);

/* A new string: the file, and the offset or key in it if it holds many. */
char *om_sample_name(const om_dataset *dataset, int64_t index);

/* Whether a sample that failed with this status and message may be left out. Asks on_bad once for
 * each sample, and remembers. Call it on the user's thread. */
bool om_dataset_skips(om_dataset *dataset, int64_t index, om_status status, const char *message);

bool om_is_skipped(const om_dataset *dataset, int64_t index);
void om_mark_skipped(om_dataset *dataset, int64_t index);

om_dataset *om_dataset_retain(om_dataset *dataset);

/* Folders and named labels are numbered from 0 in the byte order of their names, unless all the
 * names are numbers, which are then the labels. So names are what two data sets have in common.
 * Numbered labels stay as they are stored. */
typedef struct om_dataset_labels {
    const int32_t *of_sample; /* OM_NO_LABEL for a bad sample that was skipped. */
    const om_class *classes;  /* In order of label. */
    int32_t class_count;
    /* There is no label 0, and the data is, or was packed from, numbered folders or others'
     * tf.Examples in ImageNet's layout: in ImageNet's own files label 1 is the first class. */
    bool may_count_from_one;
} om_dataset_labels;

/* Every label, which the data set keeps. Record files are read through for it, once. Fails, with
 * the cause, if a sample has no class. */
om_status om_dataset_find_labels(om_dataset *dataset, const om_dataset_labels **labels);

/* A data set of count chosen samples, which have the given labels, or their own for NULL. It copies
 * both arrays. */
om_status om_dataset_select(om_dataset *dataset, int64_t count, const int64_t *indices,
                            const int32_t *labels, om_dataset **selection);

#endif
