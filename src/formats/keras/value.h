/* Keras's tensors as ONNX values. ONNX wants channels first, and Keras mostly has them last, so a
 * value says which way it lies, and is transposed only when a layer needs the other. */
#ifndef OM_FORMATS_KERAS_VALUE_H
#define OM_FORMATS_KERAS_VALUE_H

#include "core/text.h"
#include "formats/onnx/builder.h"

/* Leaves room for the axes that layers add as they work. */
enum { OM_KERAS_MAX_RANK = OM_MAX_RANK - 2 };

typedef struct om_keras_value {
    const char *name; /* NULL for Python's None. */
    int32_t type;
    bool is_moved;               /* In the graph, its last axis comes second. */
    om_shape shape;              /* As Keras sees it. -1 is open. */
    struct om_keras_value *mask; /* Shared by all who read this tensor: one may erase its name. */
    const struct om_keras_padding *padding; /* Set if it is another value between zeros. */
} om_keras_value;

typedef struct om_keras_padding {
    om_keras_value inner;
    bool channels_last;
    int64_t before[3], after[3];
} om_keras_padding;

#define OM_KERAS_NODE(builder, op, ...) om_onnx_add(builder, op, OM_WORDS(__VA_ARGS__), NULL)

/* Another value of x's type, shape and order. */
om_keras_value om_keras_like(om_keras_value x, const char *name);
om_keras_value om_keras_scalar(om_onnx_builder *builder, float number);

/* Where one of Keras's axes is in the graph. */
int om_keras_axis(om_keras_value x, int axis);

om_keras_value om_keras_plain(om_onnx_builder *builder, om_keras_value x);
om_keras_value om_keras_moved(om_onnx_builder *builder, om_keras_value x);

/* x as a plain value of shape [N, C, ...], and back again. */
om_keras_value om_keras_to_image(om_onnx_builder *builder, om_keras_value x, bool channels_last);
om_keras_value om_keras_from_image(om_keras_value image, bool channels_last);

om_keras_value om_keras_transpose(om_onnx_builder *builder, om_keras_value x, const int64_t *order);
om_keras_value om_keras_move_axis(om_onnx_builder *builder, om_keras_value x, int from, int to);
om_keras_value om_keras_unsqueeze(om_onnx_builder *builder, om_keras_value x, int axis);
om_keras_value om_keras_cast(om_onnx_builder *builder, om_keras_value x, int32_t type);

/* These broadcast as NumPy does. */
om_keras_value om_keras_unary(om_onnx_builder *builder, const char *op, om_keras_value x);
om_keras_value om_keras_binary(om_onnx_builder *builder, const char *op, om_keras_value x,
                               om_keras_value y);
om_keras_value om_keras_with(om_onnx_builder *builder, const char *op, om_keras_value x, float y);
om_keras_value om_keras_where(om_onnx_builder *builder, om_keras_value condition, om_keras_value x,
                              om_keras_value y);

/* axes has a bit for each axis. */
om_keras_value om_keras_reduce(om_onnx_builder *builder, const char *op, om_keras_value x,
                               unsigned axes, bool keep);
om_keras_value om_keras_any(om_onnx_builder *builder, om_keras_value x, unsigned axes, bool keep);

static inline unsigned om_keras_last_axis(om_keras_value x) {
    return (1U << x.shape.rank) >> 1;
}

/* Unless it has failed already, fails the document with a message that names the current layer.
 * Returns false. */
__attribute__((format(printf, 3, 4))) bool om_keras_fail(om_onnx_builder *builder, om_status status,
                                                         const char *format, ...);

#define OM_KERAS_REQUIRE(builder, condition, ...)                                                  \
    ((condition) ? true : (om_keras_fail(builder, OM_ERROR_FORMAT, __VA_ARGS__), false))

static inline bool om_keras_ok(const om_onnx_builder *builder) {
    return builder->document->status == OM_OK;
}

#endif
