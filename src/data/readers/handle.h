/* The inside of a data set, for the readers and the writers. */
#ifndef OM_DATA_READERS_HANDLE_H
#define OM_DATA_READERS_HANDLE_H

#include "data/readers/classes.h"
#include "data/readers/reader.h"

#include <stdatomic.h>

/* What one pass found out about the labels. */
typedef struct om_census {
    om_inspection inspection; /* First, so that it leads back here. */
    om_dataset_labels labels;
    int32_t *of_sample;
    om_classes classes;
} om_census;

struct om_dataset {
    atomic_int references;
    om_dataset_info info;
    om_census *census, *inspection; /* NULL until asked for. */

    om_dataset *whole; /* Itself, unless it is a selection. */
    int64_t *indices;  /* A selection's samples in the whole, */
    int32_t *labels;   /* and their labels, or NULL for their own. */

    /* Only a whole has the rest. */
    om_dataset_options options; /* With strings of its own, and no index_files. */
    const om_reader *reader;
    om_source *sources;
    int64_t source_count;
    bool has_splits;
    int folder;    /* The working folder at the time of opening. */
    om_file spool; /* Holds what compressed files inflate to. */
    atomic_bool *skipped;
    om_classes stated;    /* Known without reading any record, as from folders' names. */
    om_classes renamed;   /* The user's names for numbered labels. */
    bool stated_from_one; /* A .classes file says that the labels may count from 1. */
};

/* A whole that has no source yet, or NULL without memory. */
om_dataset *om_dataset_new(const char *name, const om_dataset_options *options);

static inline int64_t om_index_in_whole(const om_dataset *dataset, int64_t index) {
    return dataset->indices ? dataset->indices[index] : index;
}

om_status om_check_sample_index(const om_dataset *dataset, int64_t index);

/* The source of a sample; *index becomes its number there. */
const om_source *om_find_source(const om_dataset *dataset, int64_t *index);

/* The label, if it is known without reading the record; or OM_NO_LABEL. */
int32_t om_known_label(const om_dataset *dataset, int64_t index);

/* Asks on_bad, if the fault lies in the data. The error message is then message. */
bool om_user_skips(const om_dataset *dataset, om_status status, const char *message);

om_status om_report_progress(const om_dataset *dataset, const char *activity, int64_t done,
                             int64_t total);

/* Counts a file in info.left_out. */
om_status om_leave_out(om_dataset *dataset, const char *path, const char *reason);

/* Like om_dataset_find_labels, but content with samples that have no class. */
om_status om_take_census(om_dataset *dataset, const om_census **census);
void om_census_free(om_census *census);

#endif
