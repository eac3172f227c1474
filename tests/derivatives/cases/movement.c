/* Ops that move elements. */
#include "derivatives/cases.h"

static void draw_order(draw *d, int rank, int *axes) {
    for (int i = 0; i < rank; i++) {
        int other = draw_between(d, 0, i);
        axes[i] = axes[other];
        axes[other] = i;
    }
}

/* The same lengths in another order, with two of them joined or a new one of 1. */
static om_value *reshape(draw *d) {
    om_shape shape = draw_shape(d, 0, 5);
    om_value *x = draw_input(d, shape, ANY);
    int axes[OM_MAX_RANK] = {0};
    draw_order(d, shape.rank, axes);
    om_shape to = {.rank = shape.rank};
    for (int i = 0; i < shape.rank; i++) {
        to.dims[i] = shape.dims[axes[i]];
    }
    if (to.rank > 1 && draw_flag(d)) {
        to.rank--;
        to.dims[draw_between(d, 0, to.rank - 1)] = -1;
    } else if (draw_flag(d)) {
        to.dims[to.rank++] = 1;
    }
    return om_reshape(d->ctx, x, to.rank, to.dims);
}

static om_value *transpose(draw *d) {
    om_shape shape = draw_shape(d, 1, 5);
    int axes[OM_MAX_RANK] = {0};
    draw_order(d, shape.rank, axes);
    return om_transpose(d->ctx, draw_input(d, shape, ANY), shape.rank, axes);
}

static om_value *slice(draw *d) {
    om_shape shape = draw_shape(d, 1, 5);
    int axis = draw_axis(d, shape.rank);
    int64_t length = shape.dims[(axis + shape.rank) % shape.rank] += 2;
    int64_t low = draw_between(d, 0, length / 2);
    int64_t high = draw_between(d, low, length + 1); /* It may be empty, or clamped. */
    int64_t step = draw_between(d, 1, 3);
    om_value *x = draw_input(d, shape, ANY);
    return draw_flag(d) ? om_slice(d->ctx, x, axis, low - length, high, step)
                        : om_slice(d->ctx, x, axis, high, low ? low : INT64_MIN, -step);
}

/* Of a few values, some of them empty, in more pieces than one node takes. */
static om_value *concat(draw *d) {
    enum { VALUES = 3, MOST_PIECES = 11 };
    om_shape shape = draw_shape(d, 1, 4);
    int axis = draw_axis(d, shape.rank);
    int count = draw_flag(d) ? draw_between(d, 1, VALUES) : draw_between(d, 8, MOST_PIECES);
    om_value *pieces[MOST_PIECES];
    for (int i = 0; i < count; i++) {
        shape.dims[(axis + shape.rank) % shape.rank] = draw_between(d, 0, 3);
        pieces[i] = i < VALUES ? draw_input(d, shape, ANY) : pieces[draw_between(d, 0, VALUES - 1)];
    }
    return om_concat(d->ctx, count, pieces, axis);
}

/* Indices repeat, count from either end, and may be floats. */
static om_value *take(draw *d) {
    om_shape shape = draw_shape(d, 1, 4);
    int axis = draw_axis(d, shape.rank);
    int64_t length = shape.dims[(axis + shape.rank) % shape.rank];
    om_shape picks = {.rank = draw_between(d, 0, 2)};
    for (int i = 0; i < picks.rank; i++) {
        picks.dims[i] = draw_between(d, 0, 4);
    }
    om_value *x = draw_input(d, shape, ANY);
    om_value *indices = draw_indices(d, picks, (int)length);
    if (draw_flag(d)) {
        om_value *floats = om_cast(d->ctx, indices, om_value_dtype(x));
        indices = om_sub(d->ctx, floats, om_scalar(d->ctx, om_value_dtype(x), (double)length));
    }
    return om_take(d->ctx, x, indices, axis);
}

static om_value *pad(draw *d, om_border border) {
    om_shape shape = draw_shape(d, 1, 4);
    om_pad_options options = *OM_PAD(.border = border);
    options.value = border == OM_BORDER_CONSTANT ? draw_between(d, -1, 1) : 0;
    for (int i = 0; i < 2; i++) {
        int axis = draw_between(d, 0, shape.rank - 1);
        int64_t length = shape.dims[axis];
        int64_t most = border == OM_BORDER_REFLECT && length < 4 ? length - 1 : 3;
        options.before[axis] = draw_between(d, length > 2 ? -1 : 0, most);
        options.after[axis] = draw_between(d, length > 2 ? -1 : 0, most);
    }
    return om_pad(d->ctx, draw_input(d, shape, ANY), &options);
}

static om_value *pad_constant(draw *d) {
    return pad(d, OM_BORDER_CONSTANT);
}

static om_value *pad_reflect(draw *d) {
    return pad(d, OM_BORDER_REFLECT);
}

static om_value *pad_replicate(draw *d) {
    return pad(d, OM_BORDER_REPLICATE);
}

static om_value *resize(draw *d, const om_resize2d_options *options) {
    om_value *x = draw_input(d, draw_shape(d, 4, 4), ANY);
    int32_t height = draw_between(d, 1, 7);
    return om_resize2d(d->ctx, x, height, draw_between(d, 1, 7), options);
}

static om_value *nearest(draw *d) {
    return resize(d, NULL);
}

static om_value *bilinear(draw *d) {
    return resize(d, OM_RESIZE2D(.interpolation = OM_BILINEAR, .align_corners = draw_flag(d)));
}

const test_case movement_cases[] = {
    {"reshape", .apply = reshape},
    {"transpose", .apply = transpose},
    {"slice", .apply = slice},
    {"concat", .apply = concat},
    {"take", .apply = take},
    {"pad, constant", .apply = pad_constant},
    {"pad, reflect", .apply = pad_reflect},
    {"pad, replicate", .apply = pad_replicate},
    {"resize2d, nearest", .apply = nearest},
    {"resize2d, bilinear", .apply = bilinear},
    {0},
};
