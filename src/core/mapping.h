/* Read-only, reference-counted views of whole files. */
#ifndef OM_CORE_MAPPING_H
#define OM_CORE_MAPPING_H

#include <ommat/status.h>

#include <stdatomic.h>

typedef struct om_mapping {
    const uint8_t *bytes; /* NULL for an empty file. */
    size_t size;
    atomic_int references;
} om_mapping;

/* Maps a regular file. The message of a failure gives the cause, but not the path. */
om_status om_mapping_open(const char *path, om_mapping **mapping);

om_mapping *om_mapping_retain(om_mapping *mapping);
void om_mapping_release(om_mapping *mapping);

/* Takes the file's pages out of this process's memory; they come back if read again. */
void om_mapping_evict(const om_mapping *mapping);

#endif
