/* Tensors to numbers and images, and images to tensors. */
#include "data/normalize.h"
#include "data/pipeline/operator.h"

#include <inttypes.h>
#include <math.h>

OM_ENDS_WITH(om_floats_options, reserved);

om_status om_read_sample_shape(int32_t rank, const int64_t *dims, om_shape *shape) {
    if (rank >= OM_MAX_RANK) {
        return OM_FAIL(OM_ERROR_LIMIT, "a sample has at most %d axes", OM_MAX_RANK - 1);
    }
    return om_shape_from(rank, dims, shape);
}

typedef struct selection {
    int32_t index, count;
} selection;

static om_status prepare_element(om_stream *stream, const void *options) {
    (void)options;
    const selection *of = stream->attrs;
    stream->shape = (om_shape){0};
    return of->index >= 0 && of->index < of->count
               ? OM_OK
               : OM_FAIL(OM_ERROR_ARGUMENT, "there is no element %d of %d", of->index, of->count);
}

static float element_at(const om_elements *tensor, int32_t index) {
    switch (tensor->dtype) {
    case OM_F64:
        return (float)((const double *)tensor->data)[index];
    case OM_I64:
        return (float)((const int64_t *)tensor->data)[index];
    case OM_I8:
        return ((const int8_t *)tensor->data)[index];
    case OM_U8:
        return ((const uint8_t *)tensor->data)[index];
    default:
        return ((const float *)tensor->data)[index];
    }
}

static om_status run_element(om_operation *operation, om_item *result) {
    const selection *of = operation->attrs;
    const om_elements *tensor = &operation->in[0]->tensor;
    int64_t count = om_shape_count(&tensor->shape);
    if (count != of->count && count != 1) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "an argument has %" PRId64 " values, but needs %d", count,
                       of->count);
    }
    result->number = element_at(tensor, count == 1 ? 0 : of->index);
    return isfinite(result->number)
               ? OM_OK
               : OM_FAIL(OM_ERROR_ARGUMENT, "an argument is %g", result->number);
}

om_stream *om_pipe_element(om_pipeline *pipeline, om_stream *tensors, int32_t index,
                           int32_t count) {
    static const om_operator element = {
        .name = "element",
        .operands = {{"tensors", OM_TENSORS, false}},
        .gives = OM_NUMBERS,
        .attrs_size = sizeof(selection),
        .prepare = prepare_element,
        .run = run_element,
    };
    return om_add_stream(pipeline, &element, OM_OPERANDS(tensors), &(selection){index, count},
                         NULL);
}

static om_status prepare_images(om_stream *stream, const void *options) {
    int32_t channels = *(const int32_t *)options;
    stream->shape = OM_SHAPE(channels, 0, 0);
    return channels == 1 || channels == 3
               ? OM_OK
               : OM_FAIL(OM_ERROR_ARGUMENT, "an image has 1 or 3 channels, not %d", channels);
}

static om_status run_images(om_operation *operation, om_item *result) {
    const om_elements *tensor = &operation->in[0]->tensor;
    const int64_t *dims = tensor->shape.dims;
    int32_t channels = (int32_t)operation->stream->shape.dims[OM_CHANNELS];
    if (tensor->dtype != OM_U8 || tensor->shape.rank != 3 || dims[2] != channels) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "an image must be 8-bit pixels [H, W, %d]%s", channels,
                       tensor->shape.rank == 1 ? ": decode it first" : "");
    }
    OM_TRY(om_check_image_size(dims[0], dims[1]));
    result->image = om_lazy_pixels((om_pixels){tensor->data, (size_t)(dims[1] * channels),
                                               (int32_t)dims[0], (int32_t)dims[1], channels});
    return OM_OK;
}

om_stream *om_pipe_images(om_pipeline *pipeline, om_stream *tensors, int32_t channels) {
    static const om_operator images = {
        .name = "images",
        .operands = {{"tensors", OM_TENSORS, false}},
        .gives = OM_IMAGES,
        .prepare = prepare_images,
        .run = run_images,
    };
    return om_add_stream(pipeline, &images, OM_OPERANDS(tensors), NULL, &channels);
}

static om_shape shape_in(om_layout layout, int64_t channels, int64_t height, int64_t width) {
    return layout == OM_NHWC ? OM_SHAPE(height, width, channels)
                             : OM_SHAPE(channels, height, width);
}

static void give_tensors(om_stream *stream, om_dtype dtype, om_layout layout) {
    const int64_t *dims = stream->shape.dims;
    stream->shape = shape_in(layout, dims[OM_CHANNELS], dims[OM_HEIGHT], dims[OM_WIDTH]);
    stream->varies = om_shape_count(&stream->shape) == 0;
    stream->dtype = dtype;
}

static om_status take_for_image(const om_operation *operation, om_layout layout, om_item *result) {
    const om_lazy_image *image = &operation->in[0]->image;
    om_shape shape = shape_in(layout, image->channels, image->window.height, image->window.width);
    OM_TRY(om_check_image_size(image->window.height, image->window.width));
    return om_take_tensor(operation, operation->stream->dtype, shape, result);
}

static om_status prepare_pixels(om_stream *stream, const void *options) {
    (void)options;
    give_tensors(stream, OM_U8, OM_NHWC);
    return OM_OK;
}

static om_status run_pixels(om_operation *operation, om_item *result) {
    const om_lazy_image *image = &operation->in[0]->image;
    OM_TRY(take_for_image(operation, OM_NHWC, result));
    om_pixels target = {result->tensor.data, (size_t)(image->window.width * image->channels),
                        (int32_t)image->window.height, (int32_t)image->window.width,
                        image->channels};
    return om_lazy_read(image, operation->scratch, om_sink_into(&target));
}

om_stream *om_pipe_pixels(om_pipeline *pipeline, om_stream *images) {
    static const om_operator pixels = {
        .name = "pixels",
        .operands = {{"images", OM_IMAGES, false}},
        .gives = OM_TENSORS,
        .prepare = prepare_pixels,
        .run = run_pixels,
    };
    return om_add_stream(pipeline, &pixels, OM_OPERANDS(images), NULL, NULL);
}

static om_status prepare_floats(om_stream *stream, const void *options) {
    om_normalization *how = stream->attrs;
    om_floats_options given;
    OM_READ_OPTIONS(&given, options);
    OM_TRY(om_layout_check(&OM_SHAPE(1, 1, 1, 1), given.layout));
    *how = (om_normalization){.rescale = 1, .layout = given.layout};
    for (int c = 0; c < stream->shape.dims[OM_CHANNELS]; c++) {
        if (!isfinite(given.mean[c]) || !isfinite(given.std[c])) {
            return OM_FAIL(OM_ERROR_ARGUMENT, "mean and std must be finite");
        }
        how->mean[c] = given.mean[c];
        how->std[c] = given.std[c] == 0 ? 1 : given.std[c];
    }
    give_tensors(stream, OM_F32, given.layout);
    return om_options_check_reserved(given.reserved);
}

static om_status run_floats(om_operation *operation, om_item *result) {
    const om_normalization *how = operation->attrs;
    om_lazy_image image = operation->in[0]->image;
    OM_TRY(take_for_image(operation, how->layout, result));
    om_rect all = {0, 0, image.window.height, image.window.width};
    return om_normalize(image, all, how, operation->scratch, result->tensor.data);
}

om_stream *om_pipe_floats(om_pipeline *pipeline, om_stream *images,
                          const om_floats_options *options) {
    static const om_operator floats = {
        .name = "floats",
        .operands = {{"images", OM_IMAGES, false}},
        .gives = OM_TENSORS,
        .attrs_size = sizeof(om_normalization),
        .prepare = prepare_floats,
        .run = run_floats,
    };
    return om_add_stream(pipeline, &floats, OM_OPERANDS(images), NULL, options);
}
