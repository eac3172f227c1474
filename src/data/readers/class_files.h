/* The two kinds of file that name classes. Messages name the file. */
#ifndef OM_DATA_READERS_CLASS_FILES_H
#define OM_DATA_READERS_CLASS_FILES_H

#include "data/readers/classes.h"

#include <inttypes.h>
#include <stdio.h>

/* The user's: a name a line from label 0, or a label and a name, in either order, on every line. */
om_status om_read_classes_file(const char *path, om_classes *classes);

/* The one that packing puts beside a record file, under that file's name and this suffix. */
#define OM_PACKED_CLASSES_SUFFIX ".classes"
#define OM_PACKED_CLASSES_TITLE "# ommat classes 1: label, name, WordNet id"

/* What that file says beside its classes. */
typedef struct om_packed_heading {
    int64_t records, bytes; /* Of the record file that it was written for. */
    bool may_count_from_one;
} om_packed_heading;

#define OM_PACKED_COUNTS "# For %" PRId64 " records in %" PRId64 " bytes."

/* Adds to classes. */
om_status om_read_packed_classes(const char *path, om_packed_heading *heading, om_classes *classes);
void om_write_packed_classes(FILE *stream, const om_packed_heading *heading,
                             const om_classes *classes);

#endif
