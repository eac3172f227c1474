/* Shapes put together from numbers and from other values' sizes, which may be open. */
#ifndef OM_FORMATS_KERAS_SIZES_H
#define OM_FORMATS_KERAS_SIZES_H

#include "formats/keras/value.h"

typedef struct om_keras_sizes {
    om_shape shape;
    bool overflows;
    /* An open size is the product of these axes of this value, or with no value what is left. */
    const char *of[OM_MAX_RANK];
    unsigned axes[OM_MAX_RANK];
} om_keras_sizes;

/* Each appends: a number; x's sizes from first up to end; their product. */
void om_keras_put(om_keras_sizes *sizes, int64_t size);
void om_keras_take(om_keras_sizes *sizes, om_keras_value x, int first, int end);
void om_keras_take_product(om_keras_sizes *sizes, om_keras_value x, int first, int end);

/* -1 if any of them is open. It stops growing once it is past every limit. */
int64_t om_keras_product(const om_shape *shape, int first, int end);

/* The sizes as a list in the graph. */
const char *om_keras_list(om_onnx_builder *builder, const om_keras_sizes *sizes);

om_keras_value om_keras_reshape(om_onnx_builder *builder, om_keras_value x,
                                const om_keras_sizes *sizes);
om_keras_value om_keras_expand(om_onnx_builder *builder, om_keras_value x,
                               const om_keras_sizes *sizes);

/* Joins x's first count axes into one, and parts y's first as those of like. */
om_keras_value om_keras_fold(om_onnx_builder *builder, om_keras_value x, int count);
om_keras_value om_keras_unfold(om_onnx_builder *builder, om_keras_value y, om_keras_value like,
                               int count);

#endif
