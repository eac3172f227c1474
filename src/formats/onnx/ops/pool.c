/* Pooling. A window in three dimensions pools each image, and then the depth. */
#include "formats/onnx/ops/formulas.h"
#include "formats/onnx/ops/window.h"

static om_value *pool_images(om_call *call, om_value *x, bool takes_maximum, om_window_axis rows,
                             om_window_axis columns) {
    bool rounds_up = om_call_int(call, "ceil_mode", 0) && om_call_auto_pad(call) == OM_AS_GIVEN;
    return (takes_maximum ? om_max_pool2d : om_avg_pool2d)(
        call->ctx, x,
        OM_POOL2D(OM_SLIDING(rows, columns), .window = {(int32_t)rows.size, (int32_t)columns.size},
                  .rounding = rounds_up ? OM_POOL_CEIL_DROP : OM_POOL_FLOOR,
                  .count_padding = om_call_int(call, "count_include_pad", 0) != 0));
}

static om_value *pool_all(om_call *call, om_value *x, bool takes_maximum) {
    int rank = om_value_rank(x);
    if (rank < 3) {
        return om_call_refuse(call, "its input has no pixels");
    }
    if (rank == 4) {
        return (takes_maximum ? om_max_pool2d : om_avg_pool2d)(call->ctx, x, NULL);
    }
    return (takes_maximum ? om_reduce_max : om_mean)(
        call->ctx, x, OM_REDUCE(.axes = OM_AXIS(rank) - OM_AXIS(2), .keep_dims = 1));
}

om_value *om_pool(om_call *call, om_value *x, bool takes_maximum, bool is_global) {
    if (is_global) {
        return pool_all(call, x, takes_maximum);
    }
    om_context *ctx = call->ctx;
    om_shape shape = om_shape_of(x);
    om_window window = om_call_window(call, &shape, NULL);
    if (window.rank == 2) {
        return pool_images(call, x, takes_maximum, window.axes[0], window.axes[1]);
    }
    if (window.rank == 3) {
        x = om_reshaped(
            ctx, x,
            OM_SHAPE(shape.dims[0], shape.dims[1] * shape.dims[2], shape.dims[3], shape.dims[4]));
        x = pool_images(call, x, takes_maximum, window.axes[1], window.axes[2]);
        memcpy(shape.dims + 3, om_value_dims(x) + 2, 2 * sizeof *shape.dims);
    }
    x = om_reshaped(ctx, x,
                    OM_SHAPE(shape.dims[0], shape.dims[1], shape.dims[2],
                             om_shape_product(&shape, 3, shape.rank)));
    x = pool_images(call, x, takes_maximum, window.axes[0], OM_ONE_TAP);
    shape.dims[2] = om_value_dims(x)[2];
    return om_reshaped(ctx, x, shape);
}

/* In the form that the passes turn into an integer kernel. */
static om_value *pool_bytes(om_call *call, om_dtype dtype) {
    om_context *ctx = call->ctx;
    om_value *one = om_scalar(ctx, call->numbers, 1);
    om_value *zero = om_constant(ctx, om_call_tensor(call, dtype, (om_shape){0}));
    om_value *x = om_dequantize(ctx, om_call_bytes(call, 0), one, zero, 0);
    return om_quantize(ctx, om_pool(call, x, true, false), one, zero, 0);
}

static om_value *pool(om_call *call) {
    const char *name = call->node->op->name;
    int32_t type = call->in[0].type;
    if (om_call_is(call, "MaxPool") && (type == OM_ONNX(INT8) || type == OM_ONNX(UINT8))) {
        return pool_bytes(call, om_onnx_type_of(type)->dtype);
    }
    return om_pool(call, om_call_arg(call, 0), om_ends_with(name, "MaxPool"),
                   om_starts_with(name, "Global"));
}

const om_onnx_op om_onnx_pool_ops[] = {
    {"AveragePool", pool, 1, 1, OM_WINDOW_ATTRIBUTES " ceil_mode count_include_pad"},
    {"GlobalAveragePool", pool, 1, 1},
    {"GlobalMaxPool", pool, 1, 1},
    {"MaxPool", pool, 1, 1, OM_WINDOW_ATTRIBUTES " ceil_mode storage_order"},
    {0},
};
