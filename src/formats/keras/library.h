/* Shared libraries that are opened on first use, to keep them out of every other start. */
#ifndef OM_FORMATS_KERAS_LIBRARY_H
#define OM_FORMATS_KERAS_LIBRARY_H

#include <ommat/status.h>

typedef struct om_library_symbol {
    const char *name;
    void *pointer; /* Receives its address. */
} om_library_symbol;

/* symbols ends with a NULL name. On success the library stays open for good. */
om_status om_library_open(const char *file, const om_library_symbol *symbols);

#endif
