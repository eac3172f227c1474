/* Files wrapped in gzip or zlib. Those cannot seek, so they are inflated once, to a temporary file
 * that has no name. Messages give the cause, but not the path. */
#ifndef OM_DATA_READERS_INFLATE_H
#define OM_DATA_READERS_INFLATE_H

#include "data/readers/reader.h"

bool om_looks_compressed(const uint8_t *head, size_t length);

/* Up to OM_HEAD_BYTES of the contents; fewer if they are damaged. */
om_status om_inflate_head(const om_file *file, uint8_t *head, size_t *length);

/* If file is compressed, and its head is not one that is_plain knows, it becomes its contents, kept
 * in the data set's spool. After OM_ERROR_FORMAT it is all that came before the damage. */
om_status om_inflate_file(const om_source *source, om_file *file,
                          bool (*is_plain)(const uint8_t *head, size_t length));

#endif
