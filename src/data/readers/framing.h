/* Finds the records of a file in which each says how long it is. Messages name the file. */
#ifndef OM_DATA_READERS_FRAMING_H
#define OM_DATA_READERS_FRAMING_H

#include "data/readers/reader.h"

typedef struct om_framing {
    size_t header_bytes;
    bool (*starts_record)(const uint8_t *header);
    /* The size, with framing, of the record at offset; and its label if that costs nothing more to
     * read. Its messages give only the cause. */
    om_status (*measure)(const om_file *file, int64_t offset, int64_t *size, int32_t *label);
    /* An index file's lines are "offset size" if this is set, and "key offset" if not. */
    bool index_has_sizes;
} om_framing;

/* Fills the source's spans and count, from its index file if it has one. Otherwise it reads the
 * headers and, where the user skips damage, goes on at the next sound one. */
om_status om_find_records(om_source *source, const om_framing *framing);

/* Fails, giving the cause, unless a record's size is that of its span. */
om_status om_check_record_size(const om_source *source, const om_extent *span, int64_t size);

#endif
