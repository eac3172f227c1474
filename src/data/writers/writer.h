/* What a format must offer to be written. */
#ifndef OM_DATA_WRITERS_WRITER_H
#define OM_DATA_WRITERS_WRITER_H

#include "data/bytes.h"
#include "data/readers/sweep.h"

#include <stdio.h>

/* One record file in the making. */
typedef struct om_output {
    FILE *data, *index; /* Unless the writer has begin. Writes to them need no checks. */
    int64_t records;    /* So far. */
    om_bytes buffer;    /* The writer's to use. */
    void *state;
} om_output;

typedef struct om_writer {
    const char *suffix;
    const char *file_in_folder; /* If the format is a folder: the name of its one file. */
    bool index_has_sizes;       /* Its lines are "offset size", not "key offset". */

    /* Messages give only the cause; OM_ERROR_IO is the output's fault, and any other failure of add
     * the sample's. begin and end may be NULL. end follows a failure too, even begin's. */
    om_status (*begin)(om_output *output, const char *path);
    om_status (*add)(om_output *output, const om_swept *swept, const om_class *its_class);
    om_status (*end)(om_output *output, om_status status);
} om_writer;

extern const om_writer om_tfrecord_writer, om_recordio_writer, om_lmdb_writer;

#endif
