#include "formats/onnx/document.h"

#include "core/error.h"
#include "core/mapping.h"
#include "core/memory.h"
#include "core/new_file.h"
#include "formats/foreign.h"
#include "formats/onnx/external.h"

#include <stdlib.h>
#include <string.h>

typedef struct om_onnx_block {
    struct om_onnx_block *next, *previous;
    max_align_t contents[];
} block;

void *om_onnx_alloc(om_onnx_document *document, size_t count, size_t size) {
    size_t bytes = 0;
    bool overflows = __builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2;
    block *made = om_alloc(1, overflows ? SIZE_MAX / 2 : sizeof(block) + bytes);
    if (!made) {
        document->status = document->status == OM_OK ? OM_ERROR_MEMORY : document->status;
        return NULL;
    }
    made->next = document->blocks;
    if (made->next) {
        made->next->previous = made;
    }
    document->blocks = made;
    return made->contents;
}

void om_onnx_release(om_onnx_document *document, void *memory) {
    if (memory) {
        block *own = (block *)((char *)memory - offsetof(block, contents));
        *(own->previous ? &own->previous->next : &document->blocks) = own->next;
        if (own->next) {
            own->next->previous = own->previous;
        }
        om_free(own);
    }
}

void om_onnx_document_free(om_onnx_document *document) {
    for (block *next = NULL; document->blocks; document->blocks = next) {
        next = document->blocks->next;
        om_free(document->blocks);
    }
    *document = (om_onnx_document){0};
}

typedef struct unpacking {
    om_onnx_document *document;
    intptr_t stack;
    size_t room;
} unpacking;

/* protobuf-c recurses as deep as a file nests, and allocates at each level. An empty message takes
 * two bytes in a file, and hundreds here. */
static void *allocate(void *user, size_t size) {
    enum { MOST_STACK_BYTES = 96 << 10 };
    unpacking *own = user;
    bool too_deep = labs(own->stack - (intptr_t)__builtin_frame_address(0)) > MOST_STACK_BYTES;
    if (too_deep || size + sizeof(block) > own->room) {
        own->document->status =
            OM_FAIL(OM_ERROR_LIMIT, too_deep ? "its messages nest too deeply"
                                             : "its messages take too much memory for its size");
        return NULL;
    }
    own->room -= size + sizeof(block);
    return om_onnx_alloc(own->document, 1, size);
}

static void release(void *user, void *memory) {
    om_onnx_release(((unpacking *)user)->document, memory);
}

om_status om_onnx_parse(const uint8_t *bytes, size_t size, const char *path,
                        om_onnx_document *document) {
    if (size > INT32_MAX) {
        return OM_FAIL(OM_ERROR_LIMIT, "it is past protobuf's limit of 2 GiB: use external data");
    }
    unpacking own = {document, (intptr_t)__builtin_frame_address(0), 16 * size + (256U << 20)};
    document->model = size ? om_onnx__model_proto__unpack(
                                 &(ProtobufCAllocator){allocate, release, &own}, size, bytes)
                           : NULL;
    OM_TRY(document->status);
    if (!document->model || !document->model->graph) {
        const char *kind = om_foreign_describe(&(om_mapping){.bytes = bytes, .size = size});
        return kind && !strstr(kind, "ONNX")
                   ? OM_FAIL(OM_ERROR_FORMAT, "not an ONNX model, but %s", kind)
                   : OM_FAIL(OM_ERROR_FORMAT, "%s",
                             size ? "not an ONNX model, or one that is damaged or cut short"
                                  : "the file is empty");
    }
    return om_onnx_read_external_data(document, path);
}

om_status om_onnx_read(const char *path, om_onnx_document *document) {
    om_mapping *file = NULL;
    OM_TRY(om_mapping_open(path, &file));
    om_status status = om_onnx_parse(file->bytes, file->size, path, document);
    om_mapping_release(file);
    return status;
}

typedef struct sink {
    ProtobufCBuffer base;
    FILE *stream;
} sink;

static void append(ProtobufCBuffer *buffer, size_t length, const uint8_t *bytes) {
    if (length) {
        (void)fwrite(bytes, 1, length, ((sink *)buffer)->stream);
    }
}

om_status om_onnx_write(const om_onnx_document *document, const char *path) {
    OM_TRY(document->status);
    if (om_onnx__model_proto__get_packed_size(document->model) > INT32_MAX) {
        return OM_FAIL(OM_ERROR_LIMIT, "%s: the model is past protobuf's limit of 2 GiB", path);
    }
    om_new_file file;
    OM_TRY(om_new_file_open(path, &file));
    om_onnx__model_proto__pack_to_buffer(document->model, &(sink){{append}, file.stream}.base);
    return om_new_file_finish(&file, OM_OK);
}

const char *om_onnx_metadata(const om_onnx_document *document, const char *key) {
    for (size_t i = 0; i < document->model->n_metadata_props; i++) {
        const Onnx__StringStringEntryProto *entry = document->model->metadata_props[i];
        if (entry->key && strcmp(entry->key, key) == 0) {
            return entry->value;
        }
    }
    return NULL;
}
