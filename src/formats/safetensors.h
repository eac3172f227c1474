/* Reading safetensors files. Messages give the cause, but not the path. */
#ifndef OM_FORMATS_SAFETENSORS_H
#define OM_FORMATS_SAFETENSORS_H

#include "core/tensor.h"

#include <jansson.h>

enum { OM_MAX_HEADER_BYTES = 100000000, OM_MAX_STORED_TENSORS = 1 << 16 };

typedef struct om_stored_tensor {
    char *name;
    const struct om_stored_type *type;
    om_shape shape;
    size_t begin, end; /* From the start of the file. */
} om_stored_tensor;

typedef struct om_safetensors {
    om_mapping *mapping;
    om_stored_tensor *tensors; /* In order of name. */
    size_t count;
    json_t *metadata; /* An object of strings, if there is any. */
} om_safetensors;

/* Maps a file and checks its whole header, without touching the data. */
om_status om_safetensors_open(const char *path, om_safetensors *file);

void om_safetensors_close(om_safetensors *file);

/* NULL if there is none of that name. */
const om_stored_tensor *om_safetensors_find(const om_safetensors *file, const char *name);

/* A floating-point tensor as fp32: in place if it is stored so, else a copy. Only filters, of rank
 * 2 or more, may come back unaligned. */
om_status om_safetensors_read(const om_safetensors *file, const om_stored_tensor *stored,
                              om_tensor **tensor);

/* A tensor of OM_I8 or OM_U8, in place. Fails unless it is stored so. */
om_status om_safetensors_map(const om_safetensors *file, const om_stored_tensor *stored,
                             om_dtype dtype, om_tensor **tensor);

/* Such as "F32". */
const char *om_stored_type_name(om_dtype dtype);

/* Fails unless stored has tensor's shape, and its type or one that converts to it. */
om_status om_stored_check_fit(const om_stored_tensor *stored, const om_tensor *tensor);

/* Writes over a writable tensor that stored fits. */
void om_safetensors_copy(const om_safetensors *file, const om_stored_tensor *stored,
                         om_tensor *tensor);

#endif
