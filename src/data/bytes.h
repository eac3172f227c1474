/* Bytes that grow. Start with a zeroed one. */
#ifndef OM_DATA_BYTES_H
#define OM_DATA_BYTES_H

#include <ommat/status.h>

typedef struct om_bytes {
    uint8_t *bytes;
    size_t length, capacity;
} om_bytes;

/* Makes room for capacity bytes in all, and keeps the contents. bytes is then never NULL. */
om_status om_bytes_reserve(om_bytes *buffer, size_t capacity);

om_status om_bytes_append(om_bytes *buffer, const void *bytes, size_t length);

/* Leaves it empty. */
void om_bytes_free(om_bytes *buffer);

#endif
