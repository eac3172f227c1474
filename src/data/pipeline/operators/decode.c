/* Records, and tensors that hold image files, to images. */
#include "data/pipeline/operator.h"

OM_ENDS_WITH(om_decode_options, reserved);

static om_status prepare_decode(om_stream *stream, const void *options) {
    om_decode_options *how = stream->attrs;
    OM_READ_OPTIONS(how, options);
    how->channels = how->channels ? how->channels : 3;
    if (how->channels != 1 && how->channels != 3) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "an image has 1 or 3 channels, not %d", how->channels);
    }
    stream->shape = OM_SHAPE(how->channels, 0, 0);
    return om_options_check_reserved(how->reserved);
}

static om_status decode_file(const om_operation *operation, const uint8_t *bytes, size_t length,
                             om_item *result) {
    const om_decode_options *how = operation->attrs;
    OM_TRY(om_lazy_decode(bytes, length, how->channels, !how->ignore_exif, operation->scratch,
                          &result->image));
    result->image.may_shrink = how->reduce;
    result->image.jpeg.known_sound = operation->known_sound;
    return OM_OK;
}

static om_status run_decode(om_operation *operation, om_item *result) {
    const om_decode_options *how = operation->attrs;
    const om_sample *record = operation->in[0]->record;
    if (record->bytes) {
        return decode_file(operation, record->bytes, record->length, result);
    }
    om_pixels pixels = om_pixels_of(&record->pixels);
    OM_TRY(om_check_image_size(pixels.height, pixels.width));
    if (pixels.channels != how->channels) {
        OM_TRY(om_pixels_duplicate(operation->scratch, how->channels, &pixels));
    }
    result->image = om_lazy_pixels(pixels);
    return OM_OK;
}

om_stream *om_pipe_decode(om_pipeline *pipeline, om_stream *records,
                          const om_decode_options *options) {
    static const om_operator decode = {
        .name = "decode",
        .operands = {{"records", OM_RECORDS, false}},
        .gives = OM_IMAGES,
        .attrs_size = sizeof *options,
        .prepare = prepare_decode,
        .run = run_decode,
    };
    return om_add_stream(pipeline, &decode, OM_OPERANDS(records), NULL, options);
}

static om_status run_decode_tensor(om_operation *operation, om_item *result) {
    const om_elements *file = &operation->in[0]->tensor;
    if (file->dtype != OM_U8 || file->shape.rank != 1) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "decode: an image file must be one row of bytes");
    }
    if (file->shape.dims[0] == 0) {
        return OM_FAIL(OM_ERROR_FORMAT, "decode: the image file is missing or empty");
    }
    return decode_file(operation, file->data, (size_t)file->shape.dims[0], result);
}

om_stream *om_pipe_decode_tensors(om_pipeline *pipeline, om_stream *tensors,
                                  const om_decode_options *options) {
    static const om_operator decode = {
        .name = "decode",
        .operands = {{"tensors", OM_TENSORS, false}},
        .gives = OM_IMAGES,
        .attrs_size = sizeof *options,
        .prepare = prepare_decode,
        .run = run_decode_tensor,
    };
    return om_add_stream(pipeline, &decode, OM_OPERANDS(tensors), NULL, options);
}
