/* Samples that are files of their own, as in folders and lists. */
#ifndef OM_DATA_READERS_IMAGE_FILE_H
#define OM_DATA_READERS_IMAGE_FILE_H

#include "core/path.h"
#include "data/readers/reader.h"

/* For all three, source->details is the folder from which the entries' paths start. */
om_status om_image_file_path(const om_source *source, const char *entry, om_path *path);
om_status om_image_file_read(const om_source *source, int64_t index, om_contents *contents);
char *om_image_file_name(const om_source *source, int64_t index);

#endif
