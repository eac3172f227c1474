/* Images to arrays of floats. */
#include "core/tensor.h"
#include "data/normalize.h"
#include "data/pipeline/operator.h"
#include "data/preprocess.h"

#include <inttypes.h>
#include <math.h>

OM_ENDS_WITH(om_normalize_options, std);

enum { IMAGES, CROP_X, CROP_Y, MIRROR };

typedef struct cropping {
    om_normalization how;
    int32_t padding;
} cropping;

/* The options have been read. */
static om_status prepare_normalize(om_stream *stream, const void *options) {
    const om_normalize_options *given = options;
    cropping *crop = stream->attrs;
    int64_t *dims = stream->shape.dims;
    if (given->padding < 0 || given->padding > OM_MAX_INPUT_SIDE) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "padding is from 0 to %d, not %d", OM_MAX_INPUT_SIDE,
                       given->padding);
    }
    if ((!given->height && !dims[OM_HEIGHT]) || (!given->width && !dims[OM_WIDTH])) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "the images have many sizes, so the crop needs one");
    }
    dims[OM_HEIGHT] = given->height ? given->height : dims[OM_HEIGHT];
    dims[OM_WIDTH] = given->width ? given->width : dims[OM_WIDTH];
    OM_TRY(om_check_sides(dims[OM_HEIGHT], dims[OM_WIDTH]));
    OM_TRY(om_layout_check(&OM_SHAPE(1, 1, 1, 1), given->layout));
    stream->layout = given->layout;
    *crop = (cropping){{.rescale = 1, .layout = given->layout}, given->padding};
    for (int c = 0; c < dims[OM_CHANNELS]; c++) {
        if (!isfinite(given->mean[c]) || !isfinite(given->std[c])) {
            return OM_FAIL(OM_ERROR_ARGUMENT, "mean and std must be finite");
        }
        crop->how.mean[c] = given->mean[c];
        crop->how.std[c] = given->std[c] == 0 ? 1 : given->std[c];
    }
    return OM_OK;
}

static om_status run_normalize(om_operation *operation, om_item *result) {
    const cropping *crop = operation->attrs;
    om_lazy_image image = operation->in[IMAGES]->image;
    const int64_t *dims = operation->stream->shape.dims;
    om_rect part = {.height = dims[OM_HEIGHT], .width = dims[OM_WIDTH]};
    int64_t room_y = image.window.height + 2 * (int64_t)crop->padding - part.height;
    int64_t room_x = image.window.width + 2 * (int64_t)crop->padding - part.width;
    if (room_y < 0 || room_x < 0) {
        return OM_FAIL(OM_ERROR_ARGUMENT,
                       "crop_mirror_normalize: a crop of %" PRId64 "x%" PRId64
                       " does not fit in %" PRId64 "x%" PRId64,
                       part.width, part.height, part.width + room_x, part.height + room_y);
    }
    double y = om_number_or(operation->in[CROP_Y], 0.5F);
    double x = om_number_or(operation->in[CROP_X], 0.5F);
    if (fmin(x, y) < 0 || fmax(x, y) > 1) {
        return OM_FAIL(OM_ERROR_ARGUMENT,
                       "crop_mirror_normalize: crop_x and crop_y are from 0 to 1, not %g and %g", x,
                       y);
    }
    int64_t left = llround(x * (double)room_x);
    if (om_number_or(operation->in[MIRROR], 0) != 0) {
        image.flip_columns = !image.flip_columns;
        left = room_x - left;
    }
    part.top = llround(y * (double)room_y) - crop->padding;
    part.left = left - crop->padding;
    return om_normalize(image, part, &crop->how, operation->scratch, result->array);
}

om_stream *om_pipe_crop_mirror_normalize(om_pipeline *pipeline, om_stream *images,
                                         const om_normalize_options *options) {
    static const om_operator normalize = {
        .name = "crop_mirror_normalize",
        .operands = {[IMAGES] = {"images", OM_IMAGES, false},
                     [CROP_X] = {"crop_x", OM_NUMBERS, true},
                     [CROP_Y] = {"crop_y", OM_NUMBERS, true},
                     [MIRROR] = {"mirror", OM_NUMBERS, true}},
        .gives = OM_ARRAYS,
        .attrs_size = sizeof(cropping),
        .prepare = prepare_normalize,
        .run = run_normalize,
    };
    om_normalize_options read;
    om_pipeline_note(pipeline, om_options_read(&read, sizeof read, options), normalize.name);
    return om_add_stream(pipeline, &normalize,
                         OM_OPERANDS(images, read.crop_x, read.crop_y, read.mirror), NULL, &read);
}

static om_status prepare_preprocess(om_stream *stream, const void *options) {
    (void)options;
    const om_preprocessing *recipe = stream->attrs;
    stream->shape = OM_SHAPE(recipe->channels, recipe->height, recipe->width);
    stream->layout = OM_NHWC;
    return om_check_recipe(recipe);
}

static om_status run_preprocess(om_operation *operation, om_item *result) {
    return om_preprocess_lazy(operation->in[IMAGES]->image, operation->attrs, operation->scratch,
                              result->array);
}

om_stream *om_pipe_preprocess(om_pipeline *pipeline, om_stream *images,
                              const om_preprocessing *recipe) {
    static const om_operator preprocess = {
        .name = "preprocess",
        .operands = {{"images", OM_IMAGES, false}},
        .gives = OM_ARRAYS,
        .attrs_size = sizeof *recipe,
        .prepare = prepare_preprocess,
        .run = run_preprocess,
    };
    return om_add_stream(pipeline, &preprocess, OM_OPERANDS(images), recipe, NULL);
}
