/* liblmdb trusts its file: a wrong offset or a missing page crashes it. This checks, before the
 * library sees the file, all that a cursor over the main database will follow. */
#ifndef OM_DATA_READERS_LMDB_CHECK_H
#define OM_DATA_READERS_LMDB_CHECK_H

#include "data/readers/reader.h"

bool om_lmdb_recognizes(const uint8_t *head, size_t length);

/* *first_value is the offset in the file of the first record's value, or -1 if there is none. A
 * failure's message names the file and the offset. */
om_status om_lmdb_check(const om_source *source, int64_t *first_value);

#endif
