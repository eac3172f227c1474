/* Which index file goes with which record file. */
#ifndef OM_DATA_READERS_INDEX_NAMES_H
#define OM_DATA_READERS_INDEX_NAMES_H

#include "core/path.h"

#include <ommat/dataset.h>

/* Sets the sources' index_path. index_files ends with NULL; each may be a glob or a folder. */
om_status om_assign_index_files(om_dataset *dataset, const char *const *index_files);

/* MXNet's a.idx for a.rec; otherwise the name with .idx added. */
om_status om_usual_index_path(const char *path, om_path *index);

#endif
