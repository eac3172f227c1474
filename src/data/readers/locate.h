/* From the user's paths to the sources of a data set. */
#ifndef OM_DATA_READERS_LOCATE_H
#define OM_DATA_READERS_LOCATE_H

#include "data/readers/string_list.h"

#include <ommat/dataset.h>

/* Sets the data set's reader and has_splits, and adds sources that have a path and a part. */
om_status om_locate_sources(om_dataset *dataset, const char *const *paths, int count);

/* Adds path to paths; or if there is no such file, all that it matches as a glob. */
om_status om_expand_glob(const char *path, om_strings *paths);

#endif
