/* Whether the folders in a folder are splits or classes. */
#ifndef OM_DATA_READERS_SPLIT_FOLDERS_H
#define OM_DATA_READERS_SPLIT_FOLDERS_H

#include "data/readers/splits.h"
#include "data/readers/string_list.h"

typedef om_part om_part_fn(const char *name);

/* Sets *part_of to what tells each name's split, or to NULL for classes. Fails if they look like
 * splits whose names do not say which is which. */
om_status om_find_split_folders(const char *folder, const om_strings *names, om_part_fn **part_of);

#endif
