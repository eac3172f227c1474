/* Files read at offsets, by any thread. They are not mapped: mapped pages count as the process's
 * memory, and a file that shrinks would kill it. Messages give the cause, but not the path. */
#ifndef OM_DATA_READERS_FILE_H
#define OM_DATA_READERS_FILE_H

#include "data/bytes.h"

enum { OM_MAX_RECORD_BYTES = 1 << 30 };

/* A zeroed one is closed. */
typedef struct om_file {
    const char *path; /* Borrowed. */
    int folder;       /* The descriptor from which a relative path starts. */
    int descriptor;
    enum { OM_FILE_CLOSED, OM_FILE_OPEN, OM_FILE_SPOOLED } state;
    int64_t start; /* Of a spooled file, in the spool. */
    int64_t size;
} om_file;

/* Only a regular file opens. */
om_status om_file_open(int folder, const char *path, om_file *file);

/* Gives up the descriptor. The file can still be read: each read then opens it. */
void om_file_close(om_file *file);

om_status om_file_read(const om_file *file, int64_t offset, void *bytes, size_t length);

/* Replaces the buffer's contents. */
om_status om_file_load(const om_file *file, int64_t offset, int64_t length, om_bytes *buffer);

/* The failure that errno describes. Running out of descriptors is no fault of a sample's, so it is
 * OM_ERROR_MEMORY, which nothing skips. */
om_status om_system_failure(void);

/* Passes status on; a failure's message gains "path: offset N". */
om_status om_blame_offset(om_status status, const om_file *file, int64_t offset);

/* "path: offset N", as a new string. */
char *om_offset_name(const om_file *file, int64_t offset);

static inline uint64_t om_read_u64le(const uint8_t *bytes) {
    uint64_t value = 0;
    for (int i = 7; i >= 0; i--) {
        value = value << 8 | bytes[i];
    }
    return value;
}

#endif
