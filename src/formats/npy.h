/* What NumPy's reader and writer share. */
#ifndef OM_FORMATS_NPY_H
#define OM_FORMATS_NPY_H

#include <ommat/npy.h>

#define OM_NPY_MAGIC "\x93NUMPY"

typedef struct om_npy_type {
    const char *name; /* As a port's. */
    char kind;        /* NumPy's letter: f, i, u or b. */
    size_t bytes;
} om_npy_type;

/* The last has no name. */
extern const om_npy_type om_npy_types[];

#endif
