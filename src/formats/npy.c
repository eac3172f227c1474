/* Reading .npy files. */
#include "formats/npy.h"

#include "core/error.h"
#include "core/memory.h"
#include "core/tensor.h"
#include "formats/to_f32.h"

#include <inttypes.h>
#include <stdlib.h>

const om_npy_type om_npy_types[] = {
    {"f32", 'f', 4},  {"f16", 'f', 2},
    {"f64", 'f', 8},  {"i8", 'i', 1},
    {"i16", 'i', 2},  {"i32", 'i', 4},
    {"i64", 'i', 8},  {"u8", 'u', 1},
    {"u16", 'u', 2},  {"u32", 'u', 4},
    {"u64", 'u', 8},  {"bool", 'b', 1},
    {"bf16", 'f', 4}, {0},
};

typedef struct array {
    const om_npy_type *type;
    bool big_endian, fortran_order;
    om_shape shape;
    const uint8_t *elements;
} array;

static om_status damaged(const char *key) {
    return OM_FAIL(OM_ERROR_FORMAT, "its header has no valid '%s'", key);
}

/* The header is a Python dictionary with three keys. Gives "" if this one is missing. */
static const char *value_of(const char *header, const char *key) {
    const char *found = strstr(header, key);
    found = found ? strchr(found, ':') : NULL;
    return found ? found + 1 + strspn(found + 1, " ") : "";
}

static om_status read_type(const char *text, array *found) {
    if (text[0] == '[') {
        return OM_FAIL(OM_ERROR_UNSUPPORTED, "its elements are records, not numbers");
    }
    if (strlen(text) < 4 || !strchr("'\"", text[0]) || !strchr("<>|=", text[1])) {
        return damaged("descr");
    }
    if (text[2] == 'O') {
        return OM_FAIL(OM_ERROR_UNSUPPORTED, "it holds pickled Python objects, which are never "
                                             "loaded: save an array of numbers");
    }
    char *end = NULL;
    size_t bytes = strtoul(text + 3, &end, 10);
    found->big_endian = text[1] == '>';
    for (found->type = om_npy_types; found->type->name; found->type++) {
        if (found->type->kind == text[2] && found->type->bytes == bytes && *end == text[0]) {
            return OM_OK;
        }
    }
    return OM_FAIL(OM_ERROR_UNSUPPORTED, "its type '%.*s' is not a float, an integer or a bool",
                   (int)strcspn(text + 1, "'\""), text + 1);
}

static om_status read_shape(const char *text, om_shape *shape) {
    if (*text++ != '(') {
        return damaged("shape");
    }
    int64_t dims[OM_MAX_RANK] = {0};
    int rank = 0;
    for (text += strspn(text, " "); *text != ')'; rank++) {
        char *end = NULL;
        dims[rank % OM_MAX_RANK] = strtoll(text, &end, 10); /* Too high a rank is refused below. */
        if (end == text) {
            return damaged("shape");
        }
        text = end + strspn(end, "L, ");
    }
    return om_shape_from(rank, dims, shape);
}

static om_status read_dictionary(const char *header, array *found) {
    OM_TRY(read_type(value_of(header, "descr"), found));
    const char *order = value_of(header, "fortran_order");
    found->fortran_order = strncmp(order, "True", 4) == 0;
    OM_TRY(found->fortran_order || strncmp(order, "False", 5) == 0 ? OM_OK
                                                                   : damaged("fortran_order"));
    return read_shape(value_of(header, "shape"), &found->shape);
}

static om_status read_header(const om_mapping *file, array *found) {
    enum { VERSION_AT = 6, LENGTH_AT = 8, SHORTEST = 12, LONGEST_HEADER = 1 << 20 };
    if (file->size < SHORTEST || memcmp(file->bytes, OM_NPY_MAGIC, VERSION_AT) != 0) {
        bool zip = file->size > 2 && memcmp(file->bytes, "PK", 2) == 0;
        return OM_FAIL(OM_ERROR_FORMAT, "not a .npy file%s",
                       zip ? ", but an archive such as .npz: save each array with numpy.save" : "");
    }
    int version = file->bytes[VERSION_AT];
    if (version < 1 || version > 3) {
        return OM_FAIL(OM_ERROR_UNSUPPORTED, "version %d of the .npy format is unknown", version);
    }
    size_t start = LENGTH_AT + (version == 1 ? 2 : 4);
    size_t length = 0;
    memcpy(&length, file->bytes + LENGTH_AT, start - LENGTH_AT);
    if (length > file->size - start || length > LONGEST_HEADER) {
        return OM_FAIL(OM_ERROR_FORMAT, "its header of %zu bytes is cut short or too long", length);
    }
    char *header = om_alloc(length + 1, 1);
    om_status status = header ? read_dictionary(memcpy(header, file->bytes + start, length), found)
                              : OM_ERROR_MEMORY;
    om_free(header);
    OM_TRY(status);
    found->elements = file->bytes + start + length;
    size_t needed = (size_t)om_shape_count(&found->shape) * found->type->bytes;
    size_t left = file->size - start - length;
    return left >= needed
               ? OM_OK
               : OM_FAIL(OM_ERROR_FORMAT, "it is cut short: %s %s needs %zu bytes, but it has %zu",
                         found->type->name, om_shape_format(&found->shape).text, needed, left);
}

/* Where the element with this row-major index is stored. */
static int64_t stored_index(const array *from, int64_t index) {
    int64_t stored = 0;
    for (int axis = from->shape.rank - 1; from->fortran_order && axis >= 0; axis--) {
        stored = stored * from->shape.dims[axis] + index % from->shape.dims[axis];
        index /= from->shape.dims[axis];
    }
    return from->fortran_order ? stored : index;
}

/* Extended by its sign, if it has one. */
static uint64_t bits_at(const array *from, int64_t index) {
    size_t size = from->type->bytes;
    const uint8_t *bytes = from->elements + (size_t)stored_index(from, index) * size;
    bool negative = from->type->kind == 'i' && bytes[from->big_endian ? 0 : size - 1] >> 7;
    uint64_t bits = negative ? UINT64_MAX : 0;
    for (size_t i = 0; i < size; i++) {
        bits = bits << 8 | bytes[from->big_endian ? i : size - 1 - i];
    }
    return from->type->kind == 'b' ? bits != 0 : bits;
}

static double number_of(const om_npy_type *type, uint64_t bits) {
    if (type->kind != 'f') {
        return type->kind == 'i' ? (double)(int64_t)bits : (double)bits;
    }
    double wide = 0;
    float narrow = 0;
    memcpy(&wide, &bits, sizeof wide);
    (type->bytes == 2 ? om_f16_to_f32 : om_f32_to_f32)((const uint8_t *)&bits, 1, &narrow);
    return type->bytes == sizeof wide ? wide : narrow;
}

static om_status convert(const array *from, om_tensor *to) {
    if (!from->big_endian && !from->fortran_order &&
        strcmp(from->type->name, om_dtype_name(to->dtype)) == 0) {
        memcpy(to->data, from->elements, om_tensor_bytes(to));
        return OM_OK;
    }
    for (int64_t i = 0, count = om_shape_count(&to->shape); i < count; i++) {
        uint64_t bits = bits_at(from, i);
        double number = number_of(from->type, bits);
        om_set_number(to->data, to->dtype, i, number);
        bool fits = om_dtype_is_float(to->dtype) || om_number_at(to->data, to->dtype, i) == number;
        if (to->dtype == OM_I64 && from->type->kind != 'f') { /* A double has too few digits. */
            ((int64_t *)to->data)[i] = (int64_t)bits;
            fits = from->type->kind == 'i' || bits <= INT64_MAX;
        }
        if (!fits) {
            return OM_FAIL(OM_ERROR_ARGUMENT, "element %" PRId64 " is %g, which %s cannot hold", i,
                           number, om_dtype_name(to->dtype));
        }
    }
    return OM_OK;
}

static om_status read_array(const om_mapping *file, om_dtype dtype, om_tensor **tensor) {
    array found = {0};
    OM_TRY(read_header(file, &found));
    OM_TRY(om_tensor_new_typed(&found.shape, dtype, OM_NCHW, tensor));
    return convert(&found, *tensor);
}

om_status om_npy_read(const char *path, om_dtype dtype, om_tensor **tensor) {
    if (!path || !tensor || !om_dtype_is_known(dtype)) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "om_npy_read: an argument is NULL, or dtype is unknown");
    }
    *tensor = NULL;
    om_mapping *file = NULL;
    OM_TRY(om_blame(om_mapping_open(path, &file), path));
    om_status status = read_array(file, dtype, tensor);
    om_mapping_release(file);
    if (status != OM_OK) {
        om_tensor_release(*tensor);
        *tensor = NULL;
    }
    return om_blame(status, path);
}
