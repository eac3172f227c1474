/* Where packing puts one split's files, and whether it may. */
#ifndef OM_DATA_WRITERS_TARGETS_H
#define OM_DATA_WRITERS_TARGETS_H

#include "core/path.h"
#include "data/readers/formats.h"

typedef struct om_targets {
    om_path shown; /* The file or folder to give as data. */
    om_path data, classes;
    om_path index; /* Empty if the format has none. */
} om_targets;

/* out is the user's path. Given a split's name it is a folder, with that split inside. Fails if a
 * target is part of the data set, or is some other kind of file, or if the folder would mix
 * formats. */
om_status om_choose_targets(const om_dataset *dataset, const om_format *format, const char *out,
                            const char *split, om_targets *targets);

/* For a split that will not be written: fails if out is a folder that holds an earlier one. */
om_status om_check_no_stale_split(const om_format *format, const char *out, const char *split);

#endif
