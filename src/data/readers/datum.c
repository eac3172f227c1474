#include "data/readers/datum.h"

#include "core/error.h"
#include "data/codec.h"
#include "data/readers/message.h"

#include <datum.pb-c.h>
#include <math.h>

om_status om_datum_read(om_contents *contents) {
    OM_TRY(om_unpack_message(&om__datum__descriptor, "Caffe Datum", contents));
    return om_contents_set_label(contents, ((const Om__Datum *)contents->message)->label);
}

float om_datum_largest_float(const om_contents *contents) {
    const Om__Datum *datum = contents->message;
    float largest = 0;
    for (size_t i = 0; i < datum->n_float_data; i++) {
        largest = fmaxf(largest, datum->float_data[i]);
    }
    return largest;
}

static om_status copy_plane(const Om__Datum *datum, size_t plane, float white, om_image *image,
                            size_t channel) {
    size_t area = (size_t)image->height * (size_t)image->width;
    size_t step = (size_t)image->channels;
    uint8_t *to = image->pixels + channel;
    if (datum->data.len > 0) {
        const uint8_t *from = datum->data.data + plane * area;
        for (size_t i = 0; i < area; i++) {
            to[i * step] = from[i];
        }
        return OM_OK;
    }
    for (size_t i = 0; i < area; i++) {
        float value = datum->float_data[plane * area + i];
        float level = value * (255 / white) + 0.5F;
        if (!(level >= 0 && level < 256)) {
            return OM_FAIL(OM_ERROR_UNSUPPORTED,
                           "its float_data has %g, but pixels run from 0 to %g", value, white);
        }
        to[i * step] = (uint8_t)level;
    }
    return OM_OK;
}

/* DALI takes a Datum that does not say for an encoded one, so some are written that way. */
static bool is_encoded(const Om__Datum *datum) {
    om_codec *codec = NULL;
    double values = (double)datum->channels * datum->height * datum->width;
    return datum->has_encoded
               ? datum->encoded
               : values != (double)datum->data.len &&
                     om_find_codec(datum->data.data, datum->data.len, &codec) == OM_OK;
}

om_status om_datum_find_image(const om_contents *contents, float white, om_sample *sample) {
    const Om__Datum *datum = contents->message;
    size_t values = datum->data.len ? datum->data.len : datum->n_float_data;
    if (values == 0 || (is_encoded(datum) && datum->data.len == 0)) {
        return OM_FAIL(OM_ERROR_FORMAT, "the Datum has no image");
    }
    if (is_encoded(datum)) {
        sample->bytes = datum->data.data;
        sample->length = datum->data.len;
        return OM_OK;
    }
    if ((double)datum->channels * datum->height * datum->width != (double)values) {
        return OM_FAIL(OM_ERROR_FORMAT, "the Datum is %dx%dx%d, but has %zu values",
                       datum->channels, datum->height, datum->width, values);
    }
    if (datum->channels != 1 && datum->channels != 3) {
        return OM_FAIL(OM_ERROR_UNSUPPORTED, "the Datum has %d channels, not 1 or 3",
                       datum->channels);
    }
    OM_TRY(om_sample_make_pixels(sample, datum->height, datum->width, datum->channels));
    for (size_t channels = (size_t)datum->channels, c = 0; c < channels; c++) {
        OM_TRY(copy_plane(datum, channels - 1 - c, white, &sample->pixels, c));
    }
    return OM_OK;
}
