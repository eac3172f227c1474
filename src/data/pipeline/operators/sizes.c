/* Cropping and scaling by DALI's rules, to sizes that may differ from sample to sample. */
#include "core/arithmetic.h"
#include "data/pipeline/operator.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

OM_ENDS_WITH(om_crop_options, reserved);
OM_ENDS_WITH(om_scale_options, reserved);

enum { IMAGES, HEIGHT, WIDTH, AT_Y, AT_X };
enum { AXES = 2 }; /* Rows, then columns. */

/* NAN if it varies. */
static float fixed_side(const om_stream *stream, int axis) {
    return stream->in[HEIGHT + axis] ? om_constant_of(stream->in[HEIGHT + axis]) : 0;
}

static om_status check_side(float side) {
    return side < 0 || side > OM_MAX_IMAGE_SIDE
               ? OM_FAIL(OM_ERROR_ARGUMENT, "a side is from 0 to %d, not %g", OM_MAX_IMAGE_SIDE,
                         side)
               : OM_OK;
}

static om_status prepare_crop(om_stream *stream, const void *options) {
    (void)options;
    for (int axis = 0; axis < AXES; axis++) {
        float side = fixed_side(stream, axis);
        OM_TRY(check_side(side));
        if (isnan(side) || side >= 1) {
            stream->shape.dims[OM_HEIGHT + axis] = isnan(side) ? 0 : (int64_t)side;
        }
    }
    return om_options_check_reserved(((const om_crop_options *)stream->attrs)->reserved);
}

static om_status run_crop(om_operation *operation, om_item *result) {
    const om_crop_options *how = operation->attrs;
    const int64_t whole[AXES] = {result->image.window.height, result->image.window.width};
    int64_t start[AXES];
    int64_t sides[AXES];
    for (int axis = 0; axis < AXES; axis++) {
        float side = om_number_or(operation->in[HEIGHT + axis], 0);
        double at = om_number_or(operation->in[AT_Y + axis], 0.5F);
        OM_TRY(om_blame(check_side(side), "crop"));
        if (at < 0 || at > 1) {
            return OM_FAIL(OM_ERROR_ARGUMENT, "crop: a position is from 0 to 1, not %g", at);
        }
        sides[axis] = side < 1 ? whole[axis] : (int64_t)side;
        double offset = at * (double)(whole[axis] - sides[axis]);
        start[axis] = how->truncate ? (int64_t)offset : llround(offset);
    }
    if (sides[0] > whole[0] || sides[1] > whole[1]) {
        return OM_FAIL(OM_ERROR_ARGUMENT,
                       "a crop of %" PRId64 "x%" PRId64 " does not fit in %" PRId64 "x%" PRId64,
                       sides[1], sides[0], whole[1], whole[0]);
    }
    om_lazy_crop(&result->image, (om_rect){start[0], start[1], sides[0], sides[1]});
    return OM_OK;
}

om_stream *om_pipe_crop(om_pipeline *pipeline, om_stream *images, const om_crop_options *options) {
    static const om_operator crop = {
        .name = "crop",
        .operands = {[IMAGES] = {"images", OM_IMAGES, false},
                     [HEIGHT] = {"height", OM_NUMBERS, true},
                     [WIDTH] = {"width", OM_NUMBERS, true},
                     [AT_Y] = {"y", OM_NUMBERS, true},
                     [AT_X] = {"x", OM_NUMBERS, true}},
        .gives = OM_IMAGES,
        .attrs_size = sizeof *options,
        .prepare = prepare_crop,
        .run = run_crop,
    };
    om_crop_options read;
    om_pipeline_note(pipeline, om_options_read(&read, sizeof read, options), crop.name);
    return om_add_stream(pipeline, &crop,
                         OM_OPERANDS(images, read.height, read.width, read.y, read.x), &read, NULL);
}

typedef struct scaling {
    om_scale_options how;
    om_filter filter;
} scaling;

/* Samples run with denormals flushed to 0, and the plan must foresee the same size. */
static bool is_given(float length) {
    return length >= FLT_MIN;
}

static float limit_of(const om_scale_options *how, int axis) {
    float limit = axis ? how->max_width : how->max_height;
    return is_given(limit) ? limit : INFINITY;
}

static int64_t rounded(float side) {
    return om_max(llroundf(fminf(side, (float)INT32_MAX)), 1);
}

static om_status prepare_scale(om_stream *stream, const void *options) {
    (void)options;
    scaling *to = stream->attrs;
    const om_scale_options *how = &to->how;
    OM_TRY(om_read_resizing(how->fit, how->resampling, &to->filter));
    if (!(how->max_height >= 0 && how->max_width >= 0)) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "a limit on a side is 0 or more");
    }
    for (int axis = 0; axis < AXES; axis++) {
        float side = fixed_side(stream, axis);
        OM_TRY(check_side(side));
        bool known = how->fit == OM_FIT_STRETCH && is_given(side);
        stream->shape.dims[OM_HEIGHT + axis] =
            known ? rounded(fminf(side, limit_of(how, axis))) : 0;
    }
    return om_options_check_reserved(how->reserved);
}

/* Turns the sides that were asked for, of which one may be 0, into those to make. Ratios are
 * floats, as in DALI, so that a side at half a pixel rounds the same way. */
static void fit_sides(const om_scale_options *how, const float *from, float *sides) {
    const float ratios[AXES] = {sides[0] / from[0], sides[1] / from[1]};
    double common = fmaxf(ratios[0], ratios[1]);
    if (how->fit == OM_FIT_STRETCH) {
        for (int axis = 0; axis < AXES; axis++) {
            float implied = how->keep_other_side ? from[axis] : (float)(from[axis] * common);
            sides[axis] = fminf(sides[axis] > 0 ? sides[axis] : implied, limit_of(how, axis));
        }
        return;
    }
    if (how->fit == OM_FIT_NOT_LARGER && sides[0] > 0 && sides[1] > 0) {
        common = fminf(ratios[0], ratios[1]);
    }
    common =
        fmin(common, fmin((double)limit_of(how, 0) / from[0], (double)limit_of(how, 1) / from[1]));
    for (int axis = 0; axis < AXES; axis++) {
        sides[axis] = ratios[axis] == common ? sides[axis] : (float)(from[axis] * common);
    }
}

static om_status run_scale(om_operation *operation, om_item *result) {
    const scaling *to = operation->attrs;
    const float from[AXES] = {(float)result->image.window.height,
                              (float)result->image.window.width};
    float sides[AXES];
    for (int axis = 0; axis < AXES; axis++) {
        sides[axis] = om_number_or(operation->in[HEIGHT + axis], 0);
        OM_TRY(om_blame(check_side(sides[axis]), "scale"));
    }
    if (sides[0] == 0 && sides[1] == 0) {
        return OM_OK;
    }
    fit_sides(&to->how, from, sides);
    double seen[AXES];
    for (int axis = 0; axis < AXES; axis++) {
        /* A tiny fraction of a pixel would otherwise make the filter arbitrarily wide. */
        double grown = fmin((double)rounded(sides[axis]) / sides[axis], 10);
        seen[axis] = from[axis] * (to->how.subpixel ? grown : 1);
    }
    int64_t height = rounded(sides[0]);
    int64_t width = rounded(sides[1]);
    return om_lazy_scale(&result->image, to->filter,
                         (om_scaling){seen[0], seen[1], !to->how.no_antialias}, height, width,
                         operation->scratch);
}

om_stream *om_pipe_scale(om_pipeline *pipeline, om_stream *images,
                         const om_scale_options *options) {
    static const om_operator scale = {
        .name = "scale",
        .operands = {[IMAGES] = {"images", OM_IMAGES, false},
                     [HEIGHT] = {"height", OM_NUMBERS, true},
                     [WIDTH] = {"width", OM_NUMBERS, true}},
        .gives = OM_IMAGES,
        .attrs_size = sizeof(scaling),
        .prepare = prepare_scale,
        .run = run_scale,
    };
    scaling to = {0};
    om_pipeline_note(pipeline, om_options_read(&to.how, sizeof to.how, options), scale.name);
    return om_add_stream(pipeline, &scale, OM_OPERANDS(images, to.how.height, to.how.width), &to,
                         NULL);
}
