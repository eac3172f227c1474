/* PNG, through libspng. */
#include "core/arithmetic.h"
#include "core/error.h"
#include "data/codec.h"
#include "data/orientation.h"

#include <spng.h>
#include <string.h>

/* A chunk is its data's length, its type, the data and a checksum. */
enum { SIGNATURE_BYTES = 8, TYPE_AT = 4, DATA_AT = 8, FRAME_BYTES = 12, ANCILLARY_BIT = 0x20 };

/* The file without its ancillary chunks. None of them changes our pixels, but libspng would unpack
 * and keep them, however large, and refuse a sound image over some that are merely empty. */
typedef struct png_stream {
    const uint8_t *next, *chunk_end, *file_end;
    const uint8_t *exif;
    size_t exif_length;
} png_stream;

/* False if the file ends first, or within it. */
static bool find_critical_chunk(png_stream *stream) {
    for (;; stream->next = stream->chunk_end) {
        const uint8_t *chunk = stream->next;
        size_t left = (size_t)(stream->file_end - chunk);
        if (left < FRAME_BYTES) {
            return false;
        }
        size_t length = __builtin_bswap32(om_read_u32le(chunk));
        if (length > left - FRAME_BYTES) {
            return false;
        }
        stream->chunk_end = chunk + FRAME_BYTES + length;
        if (!(chunk[TYPE_AT] & ANCILLARY_BIT)) {
            return true;
        }
        if (!stream->exif && memcmp(chunk + TYPE_AT, "eXIf", 4) == 0) {
            stream->exif = chunk + DATA_AT;
            stream->exif_length = length;
        }
    }
}

static int read_stream(spng_ctx *png, void *user, void *destination, size_t length) {
    (void)png;
    png_stream *stream = user;
    for (size_t done = 0; done < length;) {
        if (stream->next == stream->chunk_end && !find_critical_chunk(stream)) {
            return SPNG_IO_EOF;
        }
        size_t count = (size_t)om_min((int64_t)(length - done), stream->chunk_end - stream->next);
        memcpy((uint8_t *)destination + done, stream->next, count);
        stream->next += count;
        done += count;
    }
    return SPNG_OK;
}

static om_status checked(int error) {
    switch (error) {
    case SPNG_OK:
        return OM_OK;
    case SPNG_IO_EOF:
    case SPNG_EOF:
        return OM_FAIL(OM_ERROR_FORMAT, "truncated PNG file");
    case SPNG_EMEM:
        return OM_FAIL(OM_ERROR_MEMORY, "out of memory for the PNG image");
    default:
        return OM_FAIL(OM_ERROR_FORMAT, "damaged PNG file: %s", spng_strerror(error));
    }
}

static om_status read_image(spng_ctx *png, png_stream *stream, om_decoding *decoding) {
    struct spng_ihdr header;
    OM_TRY(checked(spng_set_png_stream(png, read_stream, stream)));
    OM_TRY(checked(spng_get_ihdr(png, &header)));

    bool grey = decoding->channels == 1 && header.color_type == SPNG_COLOR_TYPE_GRAYSCALE &&
                header.bit_depth <= 8;
    om_image *image = &decoding->image;
    OM_TRY(om_image_create(header.height, header.width, grey ? 1 : 3, image));
    OM_TRY(checked(spng_decode_image(png, image->pixels, om_image_bytes(image),
                                     grey ? SPNG_FMT_G8 : SPNG_FMT_RGB8, 0)));
    /* The pixels' last checksum is still to come, and EXIF data may be. */
    OM_TRY(checked(spng_decode_chunks(png)));

    if (decoding->apply_exif && stream->exif) {
        return om_read_orientation(stream->exif, stream->exif_length, &decoding->orientation);
    }
    return OM_OK;
}

om_status om_decode_png(om_decoding *decoding) {
    png_stream stream = {
        .next = decoding->bytes,
        .chunk_end = decoding->bytes + SIGNATURE_BYTES,
        .file_end = decoding->bytes + decoding->length,
    };
    spng_ctx *png = spng_ctx_new(0);
    om_status status = png ? read_image(png, &stream, decoding) : checked(SPNG_EMEM);
    spng_ctx_free(png);
    return status;
}
