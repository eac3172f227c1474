/* The record formats of this build, and which of them a file has. */
#ifndef OM_DATA_READERS_FORMATS_H
#define OM_DATA_READERS_FORMATS_H

#include "data/readers/reader.h"

typedef struct om_format {
    const om_reader *reader;
    const struct om_writer *writer; /* Or NULL. */
} om_format;

/* Ends with one that has no reader. */
extern const om_format om_record_formats[];

typedef struct om_file_kind {
    const om_reader *by_content, *by_name; /* Record formats, or NULL. */
    bool text, image, empty;
} om_file_kind;

/* A failure's message names the file. */
om_status om_identify_file(const char *path, om_file_kind *kind);

/* Fails, naming the file and what would have been read. */
om_status om_refuse_file(const char *path, const om_file_kind *kind);

#endif
