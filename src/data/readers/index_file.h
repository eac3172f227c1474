/* DALI's and MXNet's index files. */
#ifndef OM_DATA_READERS_INDEX_FILE_H
#define OM_DATA_READERS_INDEX_FILE_H

#include "data/readers/framing.h"

/* Fills the source's spans and count. The index must cover the whole file. Some records are
 * compared with it now, and each of the others when it is read. */
om_status om_read_index_file(om_source *source, const om_framing *framing);

#endif
