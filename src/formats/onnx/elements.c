#include "formats/onnx/elements.h"

#include "core/arithmetic.h"
#include "core/dtype.h"
#include "core/error.h"
#include "core/mapping.h"
#include "formats/to_f32.h"

#include <errno.h>
#include <inttypes.h>

const om_onnx_type *om_onnx_type_of(int32_t type) {
    static const om_onnx_type types[] = {
        [OM_ONNX(UNDEFINED)] = {"an unknown type"},
        [OM_ONNX(FLOAT)] = {"f32", 4, OM_F32, true},
        [OM_ONNX(UINT8)] = {"u8", 1, OM_U8, false},
        [OM_ONNX(INT8)] = {"i8", 1, OM_I8, true},
        [OM_ONNX(UINT16)] = {"u16", 2, OM_I64, false},
        [OM_ONNX(INT16)] = {"i16", 2, OM_I64, true},
        [OM_ONNX(INT32)] = {"i32", 4, OM_I64, true},
        [OM_ONNX(INT64)] = {"i64", 8, OM_I64, true},
        [OM_ONNX(STRING)] = {"string"},
        [OM_ONNX(BOOL)] = {"bool", 1, OM_U8, false},
        [OM_ONNX(FLOAT16)] = {"f16", 2, OM_F32, true},
        [OM_ONNX(DOUBLE)] = {"f64", 8, OM_F32, true},
        [OM_ONNX(UINT32)] = {"u32", 4, OM_I64, false},
        [OM_ONNX(UINT64)] = {"u64", 8, OM_I64, false},
        [OM_ONNX(COMPLEX64)] = {"complex64"},
        [OM_ONNX(COMPLEX128)] = {"complex128"},
        [OM_ONNX(BFLOAT16)] = {"bf16", 2, OM_F32, true},
        {"f8"},
        {"f8"},
        {"f8"},
        {"f8"},
        {"u4"},
        {"i4"},
        {"f4"},
        {"f8"},
        {"u2"},
        {"i2"},
    };
    return &types[type > 0 && (size_t)type < OM_COUNT(types) ? type : 0];
}

/* The field that a type uses when there is no raw data. Narrow ones take 32 bits an element. */
typedef struct field {
    const void *data;
    size_t count, stride;
} field;

static field field_of(const Onnx__TensorProto *stored, size_t bytes) {
    if (stored->has_raw_data) {
        return (field){stored->raw_data.data, stored->raw_data.len / bytes, bytes};
    }
    switch (stored->data_type) {
    case OM_ONNX(FLOAT):
        return (field){stored->float_data, stored->n_float_data, 4};
    case OM_ONNX(DOUBLE):
        return (field){stored->double_data, stored->n_double_data, 8};
    case OM_ONNX(INT64):
        return (field){stored->int64_data, stored->n_int64_data, 8};
    case OM_ONNX(UINT32):
    case OM_ONNX(UINT64):
        return (field){stored->uint64_data, stored->n_uint64_data, 8};
    default:
        return (field){stored->int32_data, stored->n_int32_data, 4};
    }
}

static void convert(int32_t code, field from, om_tensor *to) {
    const om_onnx_type *type = om_onnx_type_of(code);
    const uint8_t *bytes = from.data;
    om_to_f32_fn *widen = code == OM_ONNX(FLOAT)      ? om_f32_to_f32
                          : code == OM_ONNX(DOUBLE)   ? om_f64_to_f32
                          : code == OM_ONNX(FLOAT16)  ? om_f16_to_f32
                          : code == OM_ONNX(BFLOAT16) ? om_bf16_to_f32
                                                      : NULL;
    size_t run = widen && from.stride == type->bytes ? from.count : 1;
    for (size_t i = 0; i < from.count; i += run, bytes += from.stride) {
        if (widen) {
            widen(bytes, run, (float *)to->data + i);
        } else if (type->bytes == 1) {
            ((uint8_t *)to->data)[i] = code == OM_ONNX(BOOL) ? *bytes != 0 : *bytes;
        } else {
            uint64_t bits = type->is_signed && bytes[type->bytes - 1] >> 7 ? UINT64_MAX : 0;
            memcpy(&bits, bytes, type->bytes);
            ((int64_t *)to->data)[i] = (int64_t)(!type->is_signed && bits >> 63 ? INT64_MAX : bits);
        }
    }
}

om_status om_onnx_tensor_from(const Onnx__TensorProto *stored, om_tensor **tensor) {
    const om_onnx_type *type = om_onnx_type_of(stored->data_type);
    if (!type->bytes) {
        return OM_FAIL(OM_ERROR_UNSUPPORTED, "its elements are of %s", type->name);
    }
    om_shape shape;
    OM_TRY(om_shape_from((int)om_min((int64_t)stored->n_dims, INT16_MAX), stored->dims, &shape));
    field from = field_of(stored, type->bytes);
    if ((int64_t)from.count != om_shape_count(&shape) || stored->raw_data.len % type->bytes) {
        return OM_FAIL(OM_ERROR_FORMAT, "its shape %s needs %" PRId64 " elements, but it has %zu",
                       om_shape_format(&shape).text, om_shape_count(&shape), from.count);
    }
    OM_TRY(om_tensor_new_typed(&shape, type->dtype, OM_NCHW, tensor));
    convert(stored->data_type, from, *tensor);
    return OM_OK;
}

om_status om_onnx_read_tensor(const char *path, bool is_bf16, om_tensor **tensor) {
    om_mapping *file = NULL;
    OM_TRY(om_mapping_open(path, &file));
    errno = 0;
    Onnx__TensorProto *stored =
        file->size ? om_onnx__tensor_proto__unpack(NULL, file->size, file->bytes) : NULL;
    om_mapping_release(file);
    if (stored && is_bf16 && stored->data_type == OM_ONNX(UINT16)) {
        stored->data_type = OM_ONNX(BFLOAT16);
    }
    om_status status =
        stored ? om_onnx_tensor_from(stored, tensor)
               : om_unless_out_of_memory(OM_FAIL(OM_ERROR_FORMAT, "not an ONNX tensor"));
    om_onnx__tensor_proto__free_unpacked(stored, NULL);
    return status;
}
