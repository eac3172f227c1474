/* What a format must offer to be written. */
#ifndef OM_DATA_WRITERS_WRITER_H
#define OM_DATA_WRITERS_WRITER_H

#include "data/readers/sweep.h"

#include <stdio.h>

/* One record file in the making. */
typedef struct om_output {
    const char *path;
    FILE *data, *index; /* Unless the writer has begin. Writes to them need no checks. */
    int64_t records;    /* So far. */
    void *state;
} om_output;

typedef struct om_writer {
    const char *suffix;
    const char *file_in_folder; /* If the format is a folder: the name of its one file. */

    /* All messages give only the cause. begin and end may be NULL; end follows a failure too. */
    om_status (*begin)(om_output *output);
    om_status (*add)(om_output *output, const om_swept *swept, const om_class *its_class);
    om_status (*end)(om_output *output, om_status status);
} om_writer;

extern const om_writer om_tfrecord_writer, om_recordio_writer, om_lmdb_writer;

#endif
