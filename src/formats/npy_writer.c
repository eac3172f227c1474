/* Writing .npy files, in the format's first version. */
#include "core/error.h"
#include "core/new_file.h"
#include "core/tensor.h"
#include "formats/npy.h"

#include <inttypes.h>
#include <math.h>

static void write_header(const om_npy_type *type, const om_shape *shape, FILE *stream) {
    enum { PREFIX_BYTES = 10, ALIGNMENT = 64 };
    char text[256];
    int length =
        snprintf(text, sizeof text, "{'descr': '%c%c%zu', 'fortran_order': False, 'shape': (",
                 type->bytes == 1 ? '|' : '<', type->kind, type->bytes);
    for (int axis = 0; axis < shape->rank; axis++) {
        length += snprintf(text + length, sizeof text - (size_t)length, "%" PRId64 ",",
                           shape->dims[axis]);
    }
    length += snprintf(text + length, sizeof text - (size_t)length, ")}");
    int padded = (PREFIX_BYTES + length + ALIGNMENT) / ALIGNMENT * ALIGNMENT - PREFIX_BYTES;
    fprintf(stream, OM_NPY_MAGIC "%c%c%c%c%-*s\n", 1, 0, padded, 0, padded - 1, text);
}

/* Rounds to the nearest, and halves to even. */
static uint64_t half_of(double number) {
    enum { SIGN = 0x8000, INFINITE = 0x7c00, NOT_A_NUMBER = 0x7e00, DIGITS = 10, LEAST = -14 };
    uint64_t sign = signbit(number) ? SIGN : 0;
    double size = fabs(number);
    if (!(size < 65520)) {
        return sign | (isnan(number) ? NOT_A_NUMBER : INFINITE);
    }
    int exponent = size < ldexp(1, LEAST) ? LEAST : ilogb(size);
    /* The leading digit adds one to the exponent's field, as does a carry out of the rest. */
    return sign | (((uint64_t)(exponent - LEAST) << DIGITS) +
                   (uint64_t)rint(ldexp(size, DIGITS - exponent)));
}

/* A narrower integer keeps the low bytes, as NumPy's conversions do. */
static uint64_t bits_of(const om_tensor *tensor, int64_t index, const om_npy_type *type) {
    double number = om_number_at(tensor->data, tensor->dtype, index);
    float narrow = (float)number;
    uint64_t bits = number != 0;
    if (type->kind == 'f' && type->bytes == 2) {
        bits = half_of(number);
    } else if (type->kind == 'f') {
        memcpy(&bits, type->bytes == sizeof narrow ? (void *)&narrow : (void *)&number,
               type->bytes);
    } else if (type->kind != 'b' && tensor->dtype == OM_I64) {
        bits = ((const uint64_t *)tensor->data)[index];
    } else if (type->kind != 'b') {
        om_set_number(&bits, OM_I64, 0, number);
    }
    return bits;
}

static void write_elements(const om_tensor *tensor, const om_npy_type *type, FILE *stream) {
    const om_shape *shape = &tensor->shape;
    if (tensor->layout == OM_NCHW && strcmp(type->name, om_dtype_name(tensor->dtype)) == 0) {
        fwrite(tensor->data, 1, om_tensor_bytes(tensor), stream);
        return;
    }
    int64_t strides[OM_MAX_RANK];
    om_layout_strides(shape, tensor->layout, strides);
    for (int64_t i = 0, count = om_shape_count(shape); i < count; i++) {
        int64_t offset = 0;
        int64_t rest = i;
        for (int axis = shape->rank - 1; axis >= 0; axis--) {
            offset += rest % shape->dims[axis] * strides[axis];
            rest /= shape->dims[axis];
        }
        uint64_t bits = bits_of(tensor, offset, type);
        fwrite(&bits, type->bytes, 1, stream);
    }
}

om_status om_npy_write(const char *path, const om_tensor *tensor, const char *type) {
    if (!path || !tensor) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "om_npy_write: the path or the tensor is NULL");
    }
    type = type ? type : om_dtype_name(tensor->dtype);
    const om_npy_type *found = om_npy_types;
    while (found->name && strcmp(found->name, type) != 0) {
        found++;
    }
    if (!found->name) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "cannot write %.800s: the type %.40s is unknown", path,
                       type);
    }
    om_new_file file;
    OM_TRY(om_new_file_open(path, &file));
    write_header(found, &tensor->shape, file.stream);
    write_elements(tensor, found, file.stream);
    return om_new_file_finish(&file, OM_OK);
}
