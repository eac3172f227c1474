/* Writing safetensors files. */
#ifndef OM_FORMATS_SAFETENSORS_WRITER_H
#define OM_FORMATS_SAFETENSORS_WRITER_H

#include "core/tensor.h"

#include <jansson.h>
#include <stdio.h>

/* Start with a zeroed one. */
typedef struct om_tensor_list {
    struct om_listed_tensor {
        char *name;
        const om_tensor *tensor;
    } * items;
    int count;
} om_tensor_list;

/* Lists a row-major tensor, which must outlive the list, under prefix and name joined. */
om_status om_tensor_list_add(om_tensor_list *list, const char *prefix, const char *name,
                             const om_tensor *tensor);

void om_tensor_list_free(om_tensor_list *list);

/* metadata is an object of strings, or NULL. Each tensor is aligned to its type. The caller checks
 * the stream for errors. */
om_status om_safetensors_write(const om_tensor_list *list, json_t *metadata, FILE *stream);

#endif
