/* The two kinds of file that name classes. Messages name the file. */
#ifndef OM_DATA_READERS_CLASS_FILES_H
#define OM_DATA_READERS_CLASS_FILES_H

#include "data/readers/classes.h"

#include <stdio.h>

/* The user's: a name a line from label 0, or a label and a name on every line. */
om_status om_read_classes_file(const char *path, om_classes *classes);

/* The one that packing puts beside a record file, under that file's name and this suffix. */
#define OM_PACKED_CLASSES_SUFFIX ".classes"

/* Adds to classes. */
om_status om_read_packed_classes(const char *path, om_classes *classes, bool *may_count_from_one);
void om_write_packed_classes(FILE *stream, const om_classes *classes, bool may_count_from_one);

#endif
