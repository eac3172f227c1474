/* Convolution, its gradients, and matrix products. */
#include "derivatives/cases.h"

#include "core/arithmetic.h"

typedef struct problem {
    om_shape x, w, y;
    om_conv2d_options options;
} problem;

/* The shapes of ConvNets, which have kernels of their own. */
static drawn_window usual_window(draw *d) {
    int32_t size = draw_flag(d) ? 3 : 1;
    int32_t stride = draw_between(d, 1, 2);
    int32_t pad = size / 2;
    drawn_window w = {{size, size}, {stride, stride}, {1, 1}, {pad, pad, pad, pad}, .image = {0}};
    for (int axis = 0; axis < 2; axis++) {
        w.image[axis] = draw_between(d, 1, om_min(d->longest, 7));
    }
    return w;
}

static int64_t output_length(const drawn_window *w, int axis) {
    int64_t padded = w->image[axis] + w->padding[axis] + w->padding[2 + axis];
    int64_t extent = (w->size[axis] - 1) * w->dilation[axis] + 1;
    return (padded - (w->padding_mode == OM_PAD_SAME ? 1 : extent)) / w->stride[axis] + 1;
}

static problem draw_problem(draw *d, drawn_window w) {
    int32_t batch = draw_between(d, 1, 2);
    int64_t groups = draw_flag(d) ? 1 : draw_length(d);
    int64_t most = om_max(1, d->longest / groups);
    int64_t in = draw_between(d, 1, most);
    int64_t out = draw_between(d, 1, most + 1) * groups;
    problem p = {
        OM_SHAPE(batch, in * groups, w.image[0], w.image[1]),
        OM_SHAPE(out, in, w.size[0], w.size[1]),
        OM_SHAPE(batch, out, output_length(&w, 0), output_length(&w, 1)),
        *OM_CONV2D(.padding_mode = w.padding_mode, .groups = (int32_t)groups),
    };
    memcpy(p.options.stride, w.stride, sizeof w.stride);
    memcpy(p.options.dilation, w.dilation, sizeof w.dilation);
    memcpy(p.options.padding, w.padding, sizeof w.padding);
    return p;
}

static om_value *convolve(draw *d, drawn_window window) {
    problem p = draw_problem(d, window);
    om_value *x = draw_input(d, p.x, ANY);
    om_value *w = draw_input(d, p.w, ANY);
    om_value *bias = draw_flag(d) ? draw_input(d, OM_SHAPE(p.w.dims[0]), ANY) : NULL;
    return om_conv2d(d->ctx, x, w, bias, &p.options);
}

static om_value *conv2d(draw *d) {
    return convolve(d, draw_window(d));
}

static om_value *usual_conv2d(draw *d) {
    return convolve(d, usual_window(d));
}

static om_value *input_grad(draw *d) {
    problem p = draw_problem(d, draw_window(d));
    om_value *dy = draw_input(d, p.y, ANY);
    return om_conv2d_input_grad(d->ctx, dy, draw_input(d, p.w, ANY), p.x.dims, &p.options);
}

static om_value *filter_grad(draw *d) {
    problem p = draw_problem(d, draw_window(d));
    om_value *x = draw_input(d, p.x, ANY);
    return om_conv2d_filter_grad(d->ctx, x, draw_input(d, p.y, ANY), p.w.dims, &p.options);
}

static om_value *dense(draw *d) {
    int32_t batch = draw_length(d);
    int32_t in = draw_length(d);
    int32_t out = draw_length(d);
    om_value *x = draw_input(d, OM_SHAPE(batch, in), ANY);
    om_value *w = draw_input(d, OM_SHAPE(out, in), ANY);
    return om_dense(d->ctx, x, w, draw_flag(d) ? draw_input(d, OM_SHAPE(out), ANY) : NULL);
}

static om_value *draw_matrices(draw *d, om_shape batch, int32_t rows, int32_t columns) {
    om_shape shape = draw_part(d, batch);
    shape.dims[shape.rank++] = rows;
    shape.dims[shape.rank++] = columns;
    return draw_input(d, shape, ANY);
}

static om_value *matmul(draw *d) {
    om_shape batch = {.rank = draw_between(d, 0, 3)};
    for (int axis = 0; axis < batch.rank; axis++) {
        batch.dims[axis] = draw_between(d, 2, batch.rank < 3 ? 3 : 2);
    }
    int32_t depth = draw_length(d);
    om_value *a = draw_matrices(d, batch, draw_length(d), depth);
    return om_matmul(d->ctx, a, draw_matrices(d, batch, depth, draw_length(d)));
}

const test_case convolution_cases[] = {
    {"conv2d", .apply = conv2d},
    {"conv2d, 1x1 or 3x3", .apply = usual_conv2d},
    {"conv2d_input_grad", .apply = input_grad},
    {"conv2d_filter_grad", .apply = filter_grad},
    {"dense", .apply = dense},
    {"matmul", .apply = matmul},
    {0},
};
