/** Ops that move elements. A negative axis counts from the last. Reshaping, transposing, slicing
 *  and concatenating take every element type. */
#ifndef OMMAT_OPS_MOVEMENT_H
#define OMMAT_OPS_MOVEMENT_H

#include <ommat/context.h>

/** The elements of x, in row-major order, under new dimensions. One of them may be -1. */
OM_API om_value *om_reshape(om_context *ctx, om_value *x, int rank, const int64_t *dims);

/** Axis i of the result is axis axes[i] of x, whose rank this must be. */
OM_API om_value *om_transpose(om_context *ctx, om_value *x, int rank, const int *axes);

/** Python's start:end:step along one axis. A negative index counts from the end, and one out of
 *  range is clamped: so INT64_MAX, INT64_MIN and -1 reverse the axis. step is not 0. */
OM_API om_value *om_slice(om_context *ctx, om_value *x, int axis, int64_t start, int64_t end,
                          int64_t step);

/** Joins one or more values along an axis. They have one type, and agree on the other axes. */
OM_API om_value *om_concat(om_context *ctx, int count, om_value *const *values, int axis);

/** ONNX's Gather: x, which is floating-point, with one axis replaced by all those of indices. They
 *  are OM_I64, or floats that hold whole numbers, and have no derivative. A negative one counts
 *  from the end, and one out of range fails the run. */
OM_API om_value *om_take(om_context *ctx, om_value *x, om_value *indices, int axis);

/** What lies beyond the ends of a, b, c. */
typedef enum om_border {
    OM_BORDER_CONSTANT = 0,
    OM_BORDER_REFLECT = 1,   /**< c, b | a, b, c | b, a. Amounts are less than the axis's length. */
    OM_BORDER_REPLICATE = 2, /**< a, a | a, b, c | c, c */
} om_border;

typedef struct om_pad_options {
    size_t size;       /**< Set by OM_PAD. */
    int32_t before[8]; /**< For each axis, from the first. A negative amount crops. */
    int32_t after[8];
    om_border border;
    int32_t reserved; /**< Zero. */
    double value;     /**< Of a constant border; zero for the others. */
} om_pad_options;

#define OM_PAD(...) (&(om_pad_options){.size = sizeof(om_pad_options), __VA_ARGS__})

/** x with a border, on any of its axes. */
OM_API om_value *om_pad(om_context *ctx, om_value *x, const om_pad_options *options);

/** How om_resize2d finds the values between pixels. */
typedef enum om_interpolation {
    OM_NEAREST = 0, /**< Output i is input floor(i * ratio of lengths), computed in f32. */
    OM_BILINEAR = 1,
} om_interpolation;

typedef struct om_resize2d_options {
    size_t size; /**< Set by OM_RESIZE2D. */
    om_interpolation interpolation;
    /** For OM_BILINEAR. Non-zero: the corner pixels' centres coincide, not the images' edges. */
    int32_t align_corners;
} om_resize2d_options;

#define OM_RESIZE2D(...) (&(om_resize2d_options){.size = sizeof(om_resize2d_options), __VA_ARGS__})

/** x [N, C, H, W] as [N, C, height, width], like PyTorch's interpolate without antialiasing. */
OM_API om_value *om_resize2d(om_context *ctx, om_value *x, int64_t height, int64_t width,
                             const om_resize2d_options *options);

#endif
