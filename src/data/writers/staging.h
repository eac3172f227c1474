/* Files that appear together or not at all. They are written in a hidden folder, and then moved to
 * their places. Start with a zeroed one. Messages name the file. */
#ifndef OM_DATA_WRITERS_STAGING_H
#define OM_DATA_WRITERS_STAGING_H

#include "core/path.h"
#include "data/readers/string_list.h"

typedef struct om_staging {
    om_path folder;
    om_strings targets;
} om_staging;

/* Gives the path at which to write what is to become target. */
om_status om_staging_add(om_staging *staging, const char *target, om_path *temporary);

/* If status is OM_OK, moves the files, the last added first. Otherwise, or if that fails, they are
 * removed, and the targets are as they were. */
om_status om_staging_finish(om_staging *staging, om_status status);

#endif
