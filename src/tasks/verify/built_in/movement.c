/* Ops that move elements, with their gradients. */
#include "tasks/verify/built_in/cases.h"

static void move(om_sketch *sketch) {
    om_value *x = om_draw_input(sketch, OM_SHAPE(2, 19, 6, 7), 1);
    om_watch(sketch, 1, &x);
    om_show_with_gradients(sketch, sketch->spec->unary(sketch->ctx, x));
}

/* Pooling leaves the images in the device's own layout. */
static om_value *reshape(om_context *ctx, om_value *x) {
    om_value *pooled = om_avg_pool2d(ctx, x, OM_POOL2D(.window = {2, 1}));
    return om_reshape(ctx, pooled, 3, (int64_t[]){2, -1, 19});
}

static om_value *transpose(om_context *ctx, om_value *x) {
    return om_transpose(ctx, x, 4, (int[]){2, 0, 3, 1});
}

static om_value *slice(om_context *ctx, om_value *x) {
    return om_slice(ctx, om_slice(ctx, x, 1, 1, INT64_MAX, 3), 3, INT64_MAX, INT64_MIN, -2);
}

static om_value *concat(om_context *ctx, om_value *x) {
    om_value *channels = om_concat(ctx, 2, (om_value *[]){x, om_slice(ctx, x, 1, 0, 4, 1)}, 1);
    return om_concat(ctx, 2, (om_value *[]){channels, om_neg(ctx, channels)}, 3);
}

static om_value *pad_constant(om_context *ctx, om_value *x) {
    return om_pad(ctx, x, OM_PAD(.before = {0, 1, 2, -1}, .after = {0, 0, 1, 3}, .value = 0.5));
}

static om_value *pad_reflect(om_context *ctx, om_value *x) {
    return om_pad(
        ctx, x, OM_PAD(.before = {0, 0, 2, 1}, .after = {0, 0, 1, 3}, .border = OM_BORDER_REFLECT));
}

static om_value *pad_replicate(om_context *ctx, om_value *x) {
    return om_pad(
        ctx, x,
        OM_PAD(.before = {0, 0, 2, 1}, .after = {0, 0, 1, 3}, .border = OM_BORDER_REPLICATE));
}

static om_value *resize_nearest(om_context *ctx, om_value *x) {
    return om_resize2d(ctx, x, 13, 5, NULL);
}

static om_value *resize_bilinear(om_context *ctx, om_value *x) {
    return om_resize2d(ctx, x, 13, 5, OM_RESIZE2D(.interpolation = OM_BILINEAR));
}

static om_value *resize_corners(om_context *ctx, om_value *x) {
    return om_resize2d(ctx, x, 4, 16,
                       OM_RESIZE2D(.interpolation = OM_BILINEAR, .align_corners = 1));
}

/* Some indices repeat, and some count from the end. */
static void take(om_sketch *sketch) {
    om_value *x = om_draw_input(sketch, OM_SHAPE(2, 19, 6, 7), 1);
    om_value *indices = om_draw_variable(sketch, OM_SHAPE(3, 5), OM_I64, -19, 18);
    om_watch(sketch, 1, &x);
    om_show_with_gradients(sketch, om_take(sketch->ctx, x, indices, 1));
}

static void integers(om_sketch *sketch) {
    om_value *wide = om_draw_variable(sketch, OM_SHAPE(2, 5, 3, 7), OM_I64, -1e15F, 1e15F);
    om_value *bytes = om_draw_variable(sketch, OM_SHAPE(2, 5, 3, 7), OM_I8, -128, 128);
    om_show(sketch, slice(sketch->ctx, transpose(sketch->ctx, wide)));
    om_show(sketch, slice(sketch->ctx, transpose(sketch->ctx, bytes)));
}

const om_built_in om_movement_cases[] = {
    {"reshape", move, .unary = reshape},
    {"transpose", move, .unary = transpose},
    {"slice", move, .unary = slice},
    {"concat", move, .unary = concat},
    {"pad_constant", move, .unary = pad_constant},
    {"pad_reflect", move, .unary = pad_reflect},
    {"pad_replicate", move, .unary = pad_replicate},
    {"resize_nearest", move, .unary = resize_nearest},
    {"resize_bilinear", move, .unary = resize_bilinear},
    {"resize_corners", move, .unary = resize_corners},
    {"take", .build = take},
    {"integers", .build = integers},
    {0},
};
