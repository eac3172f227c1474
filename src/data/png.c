/* PNG, through libspng. */
#include "core/error.h"
#include "data/codec.h"
#include "data/orientation.h"

#include <spng.h>

/* libspng unpacks and keeps text and colour profiles, although we use neither. */
enum { MAX_METADATA_BYTES = 64 << 20, MAX_METADATA_CHUNKS = 1000 };

static om_status checked(int error) {
    switch (error) {
    case SPNG_OK:
        return OM_OK;
    case SPNG_IO_EOF:
    case SPNG_EOF:
        return OM_FAIL(OM_ERROR_FORMAT, "truncated PNG file");
    case SPNG_EMEM:
        return OM_FAIL(OM_ERROR_MEMORY, "out of memory for the PNG image");
    case SPNG_ECHUNK_LIMITS:
        return OM_FAIL(OM_ERROR_LIMIT,
                       "the PNG file's metadata is past the limit of %d MiB or %d chunks",
                       MAX_METADATA_BYTES >> 20, MAX_METADATA_CHUNKS);
    default:
        return OM_FAIL(OM_ERROR_FORMAT, "damaged PNG file: %s", spng_strerror(error));
    }
}

static om_status read_image(spng_ctx *png, om_decoding *decoding) {
    struct spng_ihdr header;
    OM_TRY(checked(spng_set_chunk_limits(png, INT32_MAX, MAX_METADATA_BYTES)));
    OM_TRY(checked(spng_set_option(png, SPNG_CHUNK_COUNT_LIMIT, MAX_METADATA_CHUNKS)));
    OM_TRY(checked(spng_set_png_buffer(png, decoding->bytes, decoding->length)));
    OM_TRY(checked(spng_get_ihdr(png, &header)));

    bool grey = decoding->channels == 1 && header.color_type == SPNG_COLOR_TYPE_GRAYSCALE &&
                header.bit_depth <= 8;
    om_image *image = &decoding->image;
    OM_TRY(om_image_create(header.height, header.width, grey ? 1 : 3, image));
    OM_TRY(checked(spng_decode_image(png, image->pixels, header.height * om_image_row_bytes(image),
                                     grey ? SPNG_FMT_G8 : SPNG_FMT_RGB8, 0)));
    /* The pixels' last checksum is still to come, and EXIF data may be. */
    OM_TRY(checked(spng_decode_chunks(png)));

    struct spng_exif exif;
    if (decoding->apply_exif && spng_get_exif(png, &exif) == SPNG_OK) {
        return om_read_orientation((const uint8_t *)exif.data, exif.length, &decoding->orientation);
    }
    return OM_OK;
}

om_status om_decode_png(om_decoding *decoding) {
    spng_ctx *png = spng_ctx_new(0);
    om_status status = png ? read_image(png, decoding) : checked(SPNG_EMEM);
    spng_ctx_free(png);
    return status;
}
