#include "data/bytes.h"

#include "core/error.h"
#include "core/memory.h"

#include <string.h>

om_status om_bytes_reserve(om_bytes *buffer, size_t capacity) {
    if (buffer->bytes && capacity <= buffer->capacity) {
        return OM_OK;
    }
    size_t roomy = buffer->capacity + buffer->capacity / 2;
    capacity = capacity > roomy ? capacity : roomy;
    uint8_t *grown = om_resize(buffer->bytes, capacity, 1);
    if (!grown) {
        return OM_ERROR_MEMORY;
    }
    buffer->bytes = grown;
    buffer->capacity = capacity;
    return OM_OK;
}

om_status om_bytes_append(om_bytes *buffer, const void *bytes, size_t length) {
    OM_TRY(om_bytes_reserve(buffer, buffer->length + length));
    if (length > 0) {
        memcpy(buffer->bytes + buffer->length, bytes, length);
        buffer->length += length;
    }
    return OM_OK;
}

void om_bytes_free(om_bytes *buffer) {
    om_free(buffer->bytes);
    *buffer = (om_bytes){0};
}
