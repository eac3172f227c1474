/* Convolution and its transpose. One dimension is two with a single row. Three are a sum of 2D
 * convolutions, one for each tap in depth, with the depth in the batch. */
#include "formats/onnx/ops/formulas.h"
#include "formats/onnx/ops/window.h"
#include "ops/movement.h"

enum { DEPTH = 2, MOST_DEPTH_TAPS = 1024 };

typedef struct layer {
    om_window_axis depth, rows, columns;
    int32_t groups;
    om_value *x, *w; /* [N, C, H, W]; or in 3D [N, D, C, H, W], and w as it was. */
} layer;

static om_value *with_one_row(om_context *ctx, om_value *x) {
    const int64_t *dims = om_value_dims(x);
    return om_reshaped(ctx, x, OM_SHAPE(dims[0], dims[1], 1, dims[2]));
}

static layer layer_of(om_call *call, const om_window *window, om_value *x, om_value *w) {
    int64_t groups = om_call_int(call, "group", 1);
    int64_t rank = window->rank;
    if (groups < 1 || groups > OM_MAX_DIM) {
        om_call_refuse(call, "it has %" PRId64 " groups", groups);
    } else if (rank == 3 && window->axes[0].size > MOST_DEPTH_TAPS) {
        om_call_lacks(call, "over 1,024 taps in depth");
    }
    return (layer){rank == 3 ? window->axes[0] : OM_ONE_TAP,
                   rank > 1 ? window->axes[rank - 2] : OM_ONE_TAP,
                   window->axes[rank - 1],
                   (int32_t)groups,
                   rank == 1   ? with_one_row(call->ctx, x)
                   : rank == 3 ? om_move_axis(call->ctx, x, DEPTH, 1)
                               : x,
                   rank == 1 ? with_one_row(call->ctx, w) : w};
}

static om_value *as_images(om_context *ctx, om_value *volumes) {
    const int64_t *dims = om_value_dims(volumes);
    return om_reshaped(ctx, volumes, OM_SHAPE(dims[0] * dims[1], dims[2], dims[3], dims[4]));
}

static om_value *as_volumes(om_context *ctx, om_value *images, int64_t count, int64_t depth) {
    const int64_t *dims = om_value_dims(images);
    return om_reshaped(ctx, images, OM_SHAPE(count, depth, dims[1], dims[2], dims[3]));
}

static om_value *filter_at_depth(om_context *ctx, om_value *w, int64_t tap) {
    const int64_t *dims = om_value_dims(w);
    return om_reshaped(ctx, om_slice(ctx, w, DEPTH, tap, tap + 1, 1),
                       OM_SHAPE(dims[0], dims[1], dims[3], dims[4]));
}

static om_value *restore(om_context *ctx, om_value *y, int64_t rank) {
    const int64_t *dims = om_value_dims(y);
    return rank == 1   ? om_reshaped(ctx, y, OM_SHAPE(dims[0], dims[1], dims[3]))
           : rank == 3 ? om_move_axis(ctx, y, 1, DEPTH)
                       : y;
}

static om_value *convolve_volumes(om_call *call, const layer *own, om_value *bias,
                                  const om_conv2d_options *options) {
    om_context *ctx = call->ctx;
    const om_window_axis *axis = &own->depth;
    om_value *x = om_pad(
        ctx, own->x,
        OM_PAD(.before = {0, (int32_t)axis->pad_before}, .after = {0, (int32_t)axis->pad_after}));
    int64_t room = om_value_dims(x)[1] - om_axis_extent(axis);
    if (room < 0) {
        return om_call_refuse(call, "its window is deeper than the input");
    }
    om_value *sum = NULL;
    for (int64_t tap = 0; tap < axis->size; tap++) {
        int64_t first = tap * axis->dilation;
        om_value *images =
            as_images(ctx, om_slice(ctx, x, 1, first, first + room + 1, axis->stride));
        om_value *term =
            om_conv2d(ctx, images, filter_at_depth(ctx, own->w, tap), tap ? NULL : bias, options);
        sum = tap ? om_add(ctx, sum, term) : term;
    }
    return as_volumes(ctx, sum, om_value_dims(x)[0], room / axis->stride + 1);
}

om_value *om_convolve(om_call *call, om_value *x, om_value *w, om_value *bias) {
    om_window window = x && w ? om_call_window(call, &x->shape, &w->shape) : (om_window){0};
    if (!window.rank) {
        return NULL;
    }
    layer own = layer_of(call, &window, x, w);
    const om_conv2d_options *options =
        OM_CONV2D(OM_SLIDING(own.rows, own.columns), .groups = own.groups);
    return restore(call->ctx,
                   window.rank == 3 ? convolve_volumes(call, &own, bias, options)
                                    : om_conv2d(call->ctx, own.x, own.w, bias, options),
                   window.rank);
}

static om_value *conv(om_call *call) {
    om_value *x = om_call_arg(call, 0);
    om_value *w = om_call_arg(call, 1);
    return om_convolve(call, x, w, om_call_arg(call, 2));
}

/* Makes each pad what is cut from all that the taps reach, which is negative where zeros are added.
 * crops gets those that a convolution's gradient cannot express. */
static void settle_pads(om_call *call, om_window *window, om_pad_options *crops) {
    int rank = (int)window->rank;
    om_ints extra = om_call_per_axis(call, "output_padding", rank, 0);
    om_ints wanted = om_call_ints(call, OM_NO_INPUT, "output_shape");
    om_auto_pad mode = om_call_auto_pad(call);
    for (int i = 0; i < rank; i++) {
        om_window_axis *axis = &window->axes[i];
        int64_t length = call->in[0].shape.dims[2 + i];
        if (wanted.count >= rank || mode >= OM_SAME_UPPER) {
            int64_t size =
                wanted.count >= rank ? wanted.at[wanted.count - rank + i] : length * axis->stride;
            int64_t total =
                om_inputs_under(axis, length) + extra.at[i] - om_max(0, om_min(size, OM_MAX_DIM));
            axis->pad_before = om_max(0, (total + (mode != OM_SAME_UPPER)) / 2);
            axis->pad_after = total - axis->pad_before;
        }
        axis->pad_after -= extra.at[i];
        if (om_inputs_under(axis, length) > OM_MAX_DIM / 2 || -axis->pad_after > OM_MAX_DIM / 2) {
            om_call_refuse(call, "its result is past the limit of 2^30 along an axis");
        } else if (axis->pad_after <= -axis->stride || (rank == 3 && i == 0)) {
            crops->before[2 + i] = (int32_t)-axis->pad_before;
            crops->after[2 + i] = (int32_t)-axis->pad_after;
            axis->pad_before = axis->pad_after = 0;
        }
    }
}

static om_value *spread(om_context *ctx, const layer *own, om_value *x, om_value *w) {
    int64_t dims[] = {om_value_dims(x)[OM_N], om_value_dims(w)[1] * own->groups, 0, 0};
    om_window_axis axes[] = {own->rows, own->columns};
    for (int i = 0; i < 2; i++) {
        dims[2 + i] = om_inputs_under(&axes[i], om_value_dims(x)[2 + i]) - axes[i].pad_before -
                      axes[i].pad_after;
        axes[i].pad_after = om_max(0, axes[i].pad_after);
    }
    return om_conv2d_input_grad(ctx, x, w, dims,
                                OM_CONV2D(OM_SLIDING(axes[0], axes[1]), .groups = own->groups));
}

static om_value *spread_volumes(om_context *ctx, const layer *own) {
    const int64_t *dims = om_value_dims(own->x);
    om_value *images = as_images(ctx, own->x);
    om_value *sum = NULL;
    for (int64_t tap = 0; om_context_usable(ctx) && tap < own->depth.size; tap++) {
        om_slice_attrs place = {1, tap * own->depth.dilation, dims[1] > 1 ? own->depth.stride : 1,
                                dims[1], om_inputs_under(&own->depth, dims[1])};
        om_value *term = as_volumes(
            ctx, spread(ctx, own, images, filter_at_depth(ctx, own->w, tap)), dims[0], dims[1]);
        term = om_bind(ctx, &(om_node){.op = &om_op_unslice, .in = {term}, .attrs = &place});
        sum = tap ? om_add(ctx, sum, term) : term;
    }
    return sum;
}

static om_value *conv_transpose(om_call *call) {
    om_context *ctx = call->ctx;
    const om_shape *shape = &call->in[0].shape;
    om_window window = om_call_window(call, shape, &call->in[1].shape);
    if (!window.rank || om_shape_product(shape, 2, shape->rank) == 0) {
        return om_call_refuse(call, "its input %s has no pixels", om_shape_format(shape).text);
    }
    om_pad_options crops = *OM_PAD(.value = 0);
    settle_pads(call, &window, &crops);
    om_value *x = om_call_arg(call, 0);
    layer own = layer_of(call, &window, x, om_call_arg(call, 1));
    om_value *y =
        restore(ctx, window.rank == 3 ? spread_volumes(ctx, &own) : spread(ctx, &own, own.x, own.w),
                window.rank);
    bool is_cropped = false;
    for (int axis = 0; axis < shape->rank; axis++) {
        is_cropped = is_cropped || crops.before[axis] || crops.after[axis];
    }
    y = is_cropped ? om_pad(ctx, y, &crops) : y;
    return om_call_has(call, 2)
               ? om_add(ctx, y,
                        om_reshaped(ctx, om_call_arg(call, 2),
                                    om_shape_along(om_value_dims(y)[OM_C], OM_C, shape->rank)))
               : y;
}

const om_onnx_op om_onnx_conv_ops[] = {
    {"Conv", conv, 2, 3, OM_WINDOW_ATTRIBUTES " group", OM_HAS_WEIGHTS},
    {"ConvTranspose", conv_transpose, 2, 3,
     OM_WINDOW_ATTRIBUTES " group output_padding output_shape", OM_HAS_WEIGHTS},
    {0},
};
