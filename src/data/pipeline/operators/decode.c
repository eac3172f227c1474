/* Records to images. */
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

static om_status run_decode(om_operation *operation, om_item *result) {
    const om_decode_options *how = operation->attrs;
    const om_sample *record = operation->in[0]->record;
    if (record->bytes) {
        OM_TRY(om_lazy_decode(record->bytes, record->length, how->channels, !how->ignore_exif,
                              operation->scratch, &result->image));
        result->image.may_shrink = how->reduce;
        result->image.jpeg.known_sound = operation->known_sound;
        return OM_OK;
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
