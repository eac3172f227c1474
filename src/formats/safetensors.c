#include "formats/safetensors.h"

#include "core/arithmetic.h"
#include "core/error.h"
#include "core/memory.h"
#include "formats/foreign.h"
#include "formats/json.h"
#include "formats/to_f32.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { LENGTH_BYTES = 8, EVICT_BYTES = 1 << 20 };

typedef struct om_stored_type {
    const char *name;
    int bits;
    om_to_f32_fn *to_f32; /* NULL for a type that cannot hold weights. */
} om_stored_type;

static const om_stored_type types[] = {
    {"F32", 32, om_f32_to_f32},
    {"F16", 16, om_f16_to_f32},
    {"BF16", 16, om_bf16_to_f32},
    {"F64", 64, om_f64_to_f32},
    {"I64", 64, NULL},
    {"U64", 64, NULL},
    {"I32", 32, NULL},
    {"U32", 32, NULL},
    {"I16", 16, NULL},
    {"U16", 16, NULL},
    {"I8", 8, NULL},
    {"U8", 8, NULL},
    {"BOOL", 8, NULL},
    {"F8_E4M3", 8, NULL},
    {"F8_E5M2", 8, NULL},
};

static om_status find_header(const om_mapping *file, size_t *length) {
    if (file->size == 0) {
        return OM_FAIL(OM_ERROR_FORMAT, "the file is empty");
    }
    uint64_t stated = 0;
    memcpy(&stated, file->bytes, file->size < sizeof stated ? file->size : sizeof stated);
    bool has_brace = file->size > LENGTH_BYTES && file->bytes[LENGTH_BYTES] == '{';
    if (!has_brace || stated > OM_MAX_HEADER_BYTES) {
        const char *kind = om_foreign_describe(file);
        if (kind) {
            return OM_FAIL(OM_ERROR_FORMAT, "not a safetensors file, but %s", kind);
        }
        if (has_brace) {
            return OM_FAIL(OM_ERROR_LIMIT,
                           "a header of %" PRIu64 " bytes is past the limit of 100 MB", stated);
        }
        return OM_FAIL(OM_ERROR_FORMAT, "%snot a safetensors file",
                       file->size <= LENGTH_BYTES ? "truncated, or " : "");
    }
    if (stated > file->size - LENGTH_BYTES) {
        return OM_FAIL(OM_ERROR_FORMAT,
                       "truncated: the file has %zu bytes, but its header alone needs %" PRIu64,
                       file->size, stated + LENGTH_BYTES);
    }
    *length = (size_t)stated;
    return OM_OK;
}

static om_status check_metadata(json_t *metadata) {
    bool valid = json_is_object(metadata) || json_is_null(metadata);
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(metadata, key, value) {
        valid = valid && json_is_string(value);
    }
    return valid ? OM_OK : OM_FAIL(OM_ERROR_FORMAT, "__metadata__ must map names to strings");
}

static om_status parse_shape(const json_t *list, om_shape *shape) {
    if (!json_is_array(list)) {
        return OM_FAIL(OM_ERROR_FORMAT, "its shape is not a list");
    }
    int64_t dims[OM_MAX_RANK];
    size_t rank = json_array_size(list);
    for (size_t axis = 0; axis < rank && axis < OM_MAX_RANK; axis++) {
        const json_t *dim = json_array_get(list, axis);
        dims[axis] = json_integer_value(dim);
        if (!json_is_integer(dim) || dims[axis] < 0) {
            return OM_FAIL(OM_ERROR_FORMAT, "its shape must hold whole numbers from 0 up");
        }
    }
    return om_shape_from((int)rank, dims, shape);
}

static om_status parse_entry(json_t *entry, size_t data_start, om_stored_tensor *tensor) {
    const char *type = NULL;
    json_t *shape = NULL;
    json_int_t begin = 0;
    json_int_t end = 0;
    errno = 0;
    if (json_unpack(entry, "{s:s, s:o, s:[II!]}", "dtype", &type, "shape", &shape, "data_offsets",
                    &begin, &end) != 0) {
        return om_unless_out_of_memory(
            OM_FAIL(OM_ERROR_FORMAT, "it needs a dtype, a shape and two data_offsets"));
    }
    for (size_t i = 0; i < OM_COUNT(types) && !tensor->type; i++) {
        tensor->type = strcmp(type, types[i].name) == 0 ? &types[i] : NULL;
    }
    if (!tensor->type) {
        return OM_FAIL(OM_ERROR_UNSUPPORTED, "its dtype %.32s is not supported", type);
    }
    OM_TRY(parse_shape(shape, &tensor->shape));
    int64_t bytes = om_shape_count(&tensor->shape) * tensor->type->bits / 8;
    if (begin < 0 || end < begin || end - begin != bytes) {
        return OM_FAIL(OM_ERROR_FORMAT,
                       "%s %s takes %" PRId64 " bytes, but its data_offsets are [%lld, %lld]", type,
                       om_shape_format(&tensor->shape).text, bytes, begin, end);
    }
    tensor->begin = data_start + (size_t)begin;
    tensor->end = data_start + (size_t)end;
    return OM_OK;
}

static om_status parse_entries(json_t *header, size_t data_start, om_safetensors *file) {
    if (json_object_size(header) > OM_MAX_STORED_TENSORS) {
        return OM_FAIL(OM_ERROR_LIMIT, "%zu tensors is past the limit of %d",
                       json_object_size(header), OM_MAX_STORED_TENSORS);
    }
    file->tensors = om_alloc(json_object_size(header), sizeof *file->tensors);
    if (!file->tensors) {
        return OM_ERROR_MEMORY;
    }
    const char *name = NULL;
    json_t *entry = NULL;
    json_object_foreach(header, name, entry) {
        if (strcmp(name, "__metadata__") == 0) {
            OM_TRY(check_metadata(entry));
            file->metadata = json_incref(entry);
            continue;
        }
        om_stored_tensor *tensor = &file->tensors[file->count++];
        tensor->name = om_string_copy(name);
        om_status status = tensor->name ? parse_entry(entry, data_start, tensor) : OM_ERROR_MEMORY;
        if (status != OM_OK) {
            return OM_FAIL(status, "tensor %.200s: %s", name, om_last_error());
        }
    }
    return OM_OK;
}

static int by_position(const void *first, const void *second) {
    const om_stored_tensor *a = first;
    const om_stored_tensor *b = second;
    if (a->begin != b->begin) {
        return a->begin < b->begin ? -1 : 1;
    }
    return (a->end > b->end) - (a->end < b->end);
}

static int by_name(const void *first, const void *second) {
    return strcmp(((const om_stored_tensor *)first)->name,
                  ((const om_stored_tensor *)second)->name);
}

/* The tensors must fill the data exactly. */
static om_status check_coverage(const om_safetensors *file, size_t data_start) {
    qsort(file->tensors, file->count, sizeof *file->tensors, by_position);
    size_t end = data_start;
    for (size_t i = 0; i < file->count; i++) {
        const om_stored_tensor *tensor = &file->tensors[i];
        if (tensor->begin != end) {
            return OM_FAIL(OM_ERROR_FORMAT, "tensor %.200s %s", tensor->name,
                           tensor->begin < end ? "overlaps another" : "follows a hole in the data");
        }
        end = tensor->end;
    }
    if (end != file->mapping->size) {
        return OM_FAIL(OM_ERROR_FORMAT, "%s: the file has %zu bytes, but its header describes %zu",
                       end > file->mapping->size ? "truncated" : "too long", file->mapping->size,
                       end);
    }
    return OM_OK;
}

static om_status read_header(om_safetensors *file) {
    size_t length = 0;
    OM_TRY(find_header(file->mapping, &length));
    json_error_t error;
    json_t *header = NULL;
    OM_TRY(om_json_parse(file->mapping->bytes + LENGTH_BYTES, length, JSON_REJECT_DUPLICATES,
                         &header, &error));
    if (!header) {
        return OM_FAIL(OM_ERROR_FORMAT, "damaged safetensors header: %s", error.text);
    }
    om_status status = parse_entries(header, LENGTH_BYTES + length, file);
    json_decref(header);
    OM_TRY(status);
    OM_TRY(check_coverage(file, LENGTH_BYTES + length));
    qsort(file->tensors, file->count, sizeof *file->tensors, by_name);
    return OM_OK;
}

om_status om_safetensors_open(const char *path, om_safetensors *file) {
    *file = (om_safetensors){0};
    OM_TRY(om_mapping_open(path, &file->mapping));
    om_status status = read_header(file);
    if (status != OM_OK) {
        om_safetensors_close(file);
    }
    return status;
}

void om_safetensors_close(om_safetensors *file) {
    for (size_t i = 0; i < file->count; i++) {
        om_free(file->tensors[i].name);
    }
    om_free(file->tensors);
    json_decref(file->metadata);
    om_mapping_release(file->mapping);
    *file = (om_safetensors){0};
}

const om_stored_tensor *om_safetensors_find(const om_safetensors *file, const char *name) {
    om_stored_tensor key = {.name = (char *)name};
    return bsearch(&key, file->tensors, file->count, sizeof key, by_name);
}

om_status om_safetensors_read(const om_safetensors *file, const om_stored_tensor *stored,
                              om_tensor **tensor) {
    om_to_f32_fn *to_f32 = stored->type->to_f32;
    if (!to_f32) {
        return OM_FAIL(OM_ERROR_UNSUPPORTED,
                       "tensor %.200s is %s, but weights must be F32, F16, BF16 or F64",
                       stored->name, stored->type->name);
    }
    bool is_filter = stored->shape.rank >= 2;
    if (to_f32 == om_f32_to_f32 && (is_filter || stored->begin % sizeof(float) == 0)) {
        return om_tensor_in_mapping(&stored->shape, OM_F32, file->mapping, stored->begin, tensor);
    }
    OM_TRY(om_tensor_new(&stored->shape, OM_NCHW, tensor));
    to_f32(file->mapping->bytes + stored->begin, om_tensor_count(*tensor), (*tensor)->data);
    /* Or the file would stay in memory beside its copy. */
    if (stored->end - stored->begin >= EVICT_BYTES) {
        om_mapping_evict(file->mapping);
    }
    return OM_OK;
}

om_status om_safetensors_map(const om_safetensors *file, const om_stored_tensor *stored,
                             om_dtype dtype, om_tensor **tensor) {
    OM_TRY(om_stored_check_fit(stored, &(om_tensor){.shape = stored->shape, .dtype = dtype}));
    return om_tensor_in_mapping(&stored->shape, dtype, file->mapping, stored->begin, tensor);
}

const char *om_stored_type_name(om_dtype dtype) {
    static const char *const names[] = {
        [OM_F32] = "F32", [OM_F64] = "F64", [OM_I64] = "I64", [OM_I8] = "I8", [OM_U8] = "U8"};
    return names[dtype];
}

om_status om_stored_check_fit(const om_stored_tensor *stored, const om_tensor *tensor) {
    const char *type = om_stored_type_name(tensor->dtype);
    bool converts = tensor->dtype == OM_F32 && stored->type->to_f32;
    if (!om_shape_equal(&stored->shape, &tensor->shape) ||
        (!converts && strcmp(stored->type->name, type) != 0)) {
        return OM_FAIL(OM_ERROR_FORMAT, "tensor %s is %s %s, but must be %s %s", stored->name,
                       stored->type->name, om_shape_format(&stored->shape).text, type,
                       om_shape_format(&tensor->shape).text);
    }
    return OM_OK;
}

void om_safetensors_copy(const om_safetensors *file, const om_stored_tensor *stored,
                         om_tensor *tensor) {
    const uint8_t *bytes = file->mapping->bytes + stored->begin;
    if (tensor->dtype == OM_F32) {
        stored->type->to_f32(bytes, om_tensor_count(tensor), tensor->data);
    } else {
        memcpy(tensor->data, bytes, om_tensor_bytes(tensor));
    }
    om_tensor_renew(tensor);
}
