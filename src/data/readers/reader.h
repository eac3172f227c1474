/* What a format must offer, and what it fills in. formats.c has the table. */
#ifndef OM_DATA_READERS_READER_H
#define OM_DATA_READERS_READER_H

#include "data/dataset.h"
#include "data/readers/file.h"
#include "data/readers/splits.h"
#include "data/readers/string_list.h"

typedef struct om_extent {
    int64_t offset, size;
} om_extent;

/* One folder, list or record file of a data set, which frees all that it holds. */
typedef struct om_source {
    om_dataset *dataset;
    char *path;
    char *index_path; /* Or NULL. */
    om_part part;
    bool has_packed_classes; /* A .classes file lies beside it. */
    bool damaged;            /* Opening went on without a part of it. */
    int64_t first;           /* The data set's number for its first sample. */

    /* A reader's open sets count, and those of the rest that it needs. */
    int64_t count;
    om_bytes labels;        /* An int32_t for each sample; or empty, if only reading tells. */
    om_strings class_names; /* If there are any, labels are places in this list, until the data set
                               numbers its classes. Names may repeat. */
    om_file file;
    om_bytes spans;     /* An om_extent for each sample. */
    om_strings entries; /* A file name or a key for each sample. */
    void *details;      /* One block. */
} om_source;

/* One record. It keeps its buffers from one read to the next. */
typedef struct om_contents {
    om_bytes stored;
    om_byte_string record; /* All of it, less the framing. */
    om_byte_string image;  /* If reading the record tells where it is. */
    om_bytes numbers;      /* Its labels, as floats. */
    int32_t label;
    om_byte_string class_name, wordnet_id;
    bool imagenet_layout;
    om_bytes features, feature_strings; /* om_feature, and the om_byte_string of all of them. */
    void *message;                      /* A protocol buffer. */
    void (*free_message)(void *message);
} om_contents;

/* So many bytes from the start of a file tell its format. */
enum { OM_HEAD_BYTES = 64 };

typedef struct om_reader {
    const char *name;
    /* A record format is known by a file's head, or if that is damaged by one of these globs. */
    bool (*recognizes)(const uint8_t *head, size_t length);
    const char *const *usual_names;
    bool compressible, indexed;

    /* Its messages name the file. */
    om_status (*open)(om_source *source);
    /* The messages of these give only the cause. Without find_image, read finds an image file. */
    om_status (*read)(const om_source *source, int64_t index, om_contents *contents);
    om_status (*find_image)(const om_source *source, const om_contents *contents,
                            om_sample *sample);
    /* Sets the error message for a sample with no label at all. May be NULL. */
    void (*explain_no_label)(const om_source *source, const om_contents *contents);
    char *(*name_sample)(const om_source *source, int64_t index);
} om_reader;

extern const om_reader om_folder_reader, om_list_reader, om_tfrecord_reader, om_recordio_reader,
    om_lmdb_reader, om_idx_reader;

static inline const om_extent *om_source_span(const om_source *source, int64_t index) {
    return (const om_extent *)source->spans.bytes + index;
}

static inline int32_t *om_source_labels(const om_source *source) {
    return source->labels.length ? (int32_t *)source->labels.bytes : NULL;
}

om_status om_source_add_label(om_source *source, int32_t label);

/* Adds a label for a sample of the class that has this name. */
om_status om_source_add_named_label(om_source *source, const char *name, size_t length);

/* Opens source->file. A failure's message names it. */
om_status om_source_open_file(om_source *source);

/* A name_sample for formats that fill spans. */
char *om_name_by_offset(const om_source *source, int64_t index);

/* Given a failure whose message names its place, returns OM_OK if the user goes on without what
 * was lost, and otherwise status. */
om_status om_source_skip_damage(om_source *source, om_status status);

/* Tells the user's callback how far opening has come in this source. */
om_status om_source_report_progress(const om_source *source, int64_t done, int64_t total);

/* The label that a number is, or OM_NO_LABEL if it is not whole. */
int32_t om_whole_label(double number);

/* Both set numbers and label. numbers need not be aligned. */
om_status om_contents_set_label(om_contents *contents, int64_t label);
om_status om_contents_set_numbers(om_contents *contents, const void *numbers, size_t count);

/* Empties it for the next record. */
void om_contents_reset(om_contents *contents);
void om_contents_free(om_contents *contents);

/* Gives the sample pixels of this size to fill, in place of a file's bytes. */
om_status om_sample_make_pixels(om_sample *sample, int64_t height, int64_t width, int32_t channels);

#endif
