/* The ONNX ops that can be imported. To add one, write its lowering and its row in one family. */
#ifndef OM_FORMATS_ONNX_OPS_TABLE_H
#define OM_FORMATS_ONNX_OPS_TABLE_H

#include "formats/onnx/document.h"
#include "formats/onnx/fields.h"

#include <ommat/context.h>

typedef struct om_call om_call;

/* Returns the first output, unless it has made that with om_call_result. */
typedef om_value *om_lowering(om_call *call);

enum {
    OM_GIVES_BOOL = 1,
    OM_IS_FLAT = 2,       /* No derivative passes. */
    OM_READS_SHAPES = 4,  /* And no contents. */
    OM_IN_F32 = 8,        /* Even when it is folded, and has integers among its inputs. */
    OM_ON_BYTES = 16,     /* It is not folded, so that the integer kernels can take it. */
    OM_WRAPS_AROUND = 32, /* In integers of 8 and 16 bits. */
    OM_HAS_WEIGHTS = 64,  /* Its constant inputs are parameters, however small. */
    OM_ON_HOST = 128,     /* Every input is a setting. */
    OM_MAY_ROUND = 256,   /* Integers that f32 does not hold, among its operands or its results. */
};

enum { OM_MANY = 4096 };

typedef struct om_onnx_op {
    const char *name; /* With "domain." before it, unless that is ONNX's own. */
    om_lowering *lower;
    int fewest_inputs, most_inputs;
    /* Between spaces. Any other is refused, as is one marked with ! unless it is 0 or "none". */
    const char *attributes;
    unsigned flags;
    unsigned settings; /* A mask of the inputs whose contents the lowering reads. */
    int more_outputs;  /* Than one, at most. */
    /* For lowerings that serve several ops. */
    om_value *(*unary)(om_context *ctx, om_value *x);
    om_value *(*binary)(om_context *ctx, om_value *a, om_value *b);
} om_onnx_op;

/* Each ends with a row that has no name. */
extern const om_onnx_op om_onnx_activation_ops[], om_onnx_arithmetic_ops[], om_onnx_control_ops[],
    om_onnx_conv_ops[], om_onnx_indexing_ops[], om_onnx_logic_ops[], om_onnx_movement_ops[],
    om_onnx_norm_ops[], om_onnx_pool_ops[], om_onnx_product_ops[], om_onnx_quantized_ops[],
    om_onnx_recurrent_ops[], om_onnx_reduction_ops[], om_onnx_resize_ops[], om_onnx_selection_ops[],
    om_onnx_shape_ops[];

/* NULL if there is none. */
const om_onnx_op *om_onnx_find_op(const Onnx__NodeProto *node);

#endif
