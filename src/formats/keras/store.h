/* Where a model's weights lie: groups, their attributes and arrays, by path. */
#ifndef OM_FORMATS_KERAS_STORE_H
#define OM_FORMATS_KERAS_STORE_H

#include "core/shape.h"

#include <jansson.h>

typedef struct om_keras_store {
    bool (*has)(struct om_keras_store *store, const char *path);
    /* Appends an attribute's strings to a JSON array; none if there is no such attribute. */
    om_status (*read_strings)(struct om_keras_store *store, const char *path, const char *attribute,
                              json_t *strings);
    /* Fails unless the array has this shape. The caller frees values. */
    om_status (*read_floats)(struct om_keras_store *store, const char *path, const om_shape *shape,
                             float **values);
} om_keras_store;

#endif
