/* The members of a zip archive in memory. */
#ifndef OM_FORMATS_KERAS_ARCHIVE_H
#define OM_FORMATS_KERAS_ARCHIVE_H

#include <ommat/status.h>

typedef struct om_zip_member {
    const char *name;
    size_t most_bytes;
    uint8_t *bytes; /* The caller frees these, even on failure. */
    size_t size;
} om_zip_member;

om_status om_zip_extract(const uint8_t *bytes, size_t size, int count, om_zip_member *members);

#endif
