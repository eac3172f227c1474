/* An ONNX model in memory, as protobuf-c's structs. Other formats are translated into one. */
#ifndef OM_FORMATS_ONNX_DOCUMENT_H
#define OM_FORMATS_ONNX_DOCUMENT_H

#include "core/tensor.h"

#include <onnx.pb-c.h>

/* One of ONNX's element types: OM_ONNX(FLOAT). */
#define OM_ONNX(type) ONNX__TENSOR_PROTO__DATA_TYPE__##type

typedef struct om_onnx_frozen {
    const char *name;
    const struct om_onnx_frozen *next;
} om_onnx_frozen;

/* Zero is an empty one. It owns all that model points to. */
typedef struct om_onnx_document {
    Onnx__ModelProto *model;
    struct om_onnx_block *blocks;
    int64_t external_bytes; /* Read from files beside the model. */
    om_status status;       /* The first failure to allocate or to build. */
    /* The initializers that training is to leave alone. No file or copy has this list. */
    const om_onnx_frozen *frozen;
} om_onnx_document;

/* Zeroed memory that lasts as long as the document; or NULL, and then its status says so. */
void *om_onnx_alloc(om_onnx_document *document, size_t count, size_t size);
/* Gives such memory back early. NULL is allowed. */
void om_onnx_release(om_onnx_document *document, void *memory);
void om_onnx_document_free(om_onnx_document *document);

/* Both read external data too, from the folder of the file at path; NULL refuses any. The caller
 * frees the document, even on failure. Messages give the cause, but not the model's path. */
om_status om_onnx_parse(const uint8_t *bytes, size_t size, const char *path,
                        om_onnx_document *document);
om_status om_onnx_read(const char *path, om_onnx_document *document);

/* Writes one file, whole or not at all. Messages name it. */
om_status om_onnx_write(const om_onnx_document *document, const char *path);

/* A value of metadata_props, or NULL. */
const char *om_onnx_metadata(const om_onnx_document *document, const char *key);

#endif
