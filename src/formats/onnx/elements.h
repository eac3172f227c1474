/* ONNX's element types, and its tensors as ours. */
#ifndef OM_FORMATS_ONNX_ELEMENTS_H
#define OM_FORMATS_ONNX_ELEMENTS_H

#include "formats/onnx/document.h"

typedef struct om_onnx_type {
    const char *name; /* Such as "f32", "i32", "bool" or "string". */
    size_t bytes;     /* In a file. 0 if the type is not supported. */
    om_dtype dtype;   /* Of the tensors that stand for it. */
    bool is_signed;
} om_onnx_type;

/* Never NULL, whatever the number. */
const om_onnx_type *om_onnx_type_of(int32_t type);

static inline bool om_onnx_is_float(int32_t type) {
    return om_onnx_type_of(type)->dtype == OM_F32;
}

/* A new tensor of its type's dtype. Messages do not name it. */
om_status om_onnx_tensor_from(const Onnx__TensorProto *stored, om_tensor **tensor);

/* The same for a file that holds one TensorProto. Messages do not name the file. NumPy has no bf16,
 * so older files hold its bits as u16. */
om_status om_onnx_read_tensor(const char *path, bool is_bf16, om_tensor **tensor);

#endif
