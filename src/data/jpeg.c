/* JPEG, through libjpeg-turbo's libjpeg interface: unlike TurboJPEG, it tells warnings apart. */
#include "core/error.h"
#include "data/codec.h"
#include "data/orientation.h"

#include <setjmp.h>
#include <stdio.h>

#include <jpeglib.h>

#include <jerror.h>

/* Each scan costs a pass over the whole image, however few bytes it has. Encoders write about 10.
 */
enum { MAX_SCANS = 100 };

typedef struct jpeg_reader {
    struct jpeg_decompress_struct jpeg;
    struct jpeg_error_mgr errors;
    struct jpeg_progress_mgr progress;
    jmp_buf escape;
    om_status failure;
    const uint8_t *exif;
    size_t exif_length;
} jpeg_reader;

static _Noreturn void escape(jpeg_reader *reader, om_status failure) {
    reader->failure = failure;
    longjmp(reader->escape, 1);
}

static om_status truncated(void) {
    return OM_FAIL(OM_ERROR_FORMAT, "truncated JPEG file");
}

static om_status explain(j_common_ptr jpeg) {
    char text[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, text);
    switch (jpeg->err->msg_code) {
    case JWRN_JPEG_EOF:
        return truncated();
    case JERR_OUT_OF_MEMORY:
        return OM_FAIL(OM_ERROR_MEMORY, "out of memory for the JPEG image");
    case JERR_IMAGE_TOO_BIG:
        return OM_FAIL(OM_ERROR_LIMIT, "the JPEG image is past a limit: %s", text);
    case JERR_BAD_PRECISION:
    case JERR_CONVERSION_NOTIMPL:
    case JERR_SOF_UNSUPPORTED:
        return OM_FAIL(OM_ERROR_UNSUPPORTED, "unsupported kind of JPEG file: %s", text);
    default:
        return OM_FAIL(OM_ERROR_FORMAT, "damaged JPEG file: %s", text);
    }
}

static void on_error(j_common_ptr jpeg) {
    escape(jpeg->client_data, explain(jpeg));
}

/* After the other warnings, libjpeg would make up pixels. */
static bool is_harmless(int warning) {
    return warning == JWRN_EXTRANEOUS_DATA || warning == JWRN_JFIF_MAJOR ||
           warning == JWRN_ADOBE_XFORM || warning == JWRN_NOT_SEQUENTIAL;
}

static void on_message(j_common_ptr jpeg, int level) {
    if (level < 0 && !is_harmless(jpeg->err->msg_code)) {
        on_error(jpeg);
    }
}

static void on_progress(j_common_ptr jpeg) {
    jpeg_reader *reader = jpeg->client_data;
    if (reader->jpeg.input_scan_number > MAX_SCANS) {
        escape(reader,
               OM_FAIL(OM_ERROR_LIMIT, "the JPEG image is past the limit of %d scans", MAX_SCANS));
    }
}

/* Notes where the first EXIF segment is. jpeg_save_markers would copy every APP1 segment, in time
 * that grows with the square of their number. */
static boolean on_app1(j_decompress_ptr jpeg) {
    jpeg_reader *reader = jpeg->client_data;
    const uint8_t *segment = jpeg->src->next_input_byte;
    size_t left = jpeg->src->bytes_in_buffer;
    size_t length = left < 2 ? 0 : (size_t)(segment[0] << 8 | segment[1]);
    length = length < 2 ? 2 : length; /* It counts its own two bytes. */
    if (length > left) {
        escape(reader, truncated());
    }
    if (!reader->exif && om_has_exif_prefix(segment + 2, length - 2)) {
        reader->exif = segment + 2;
        reader->exif_length = length - 2;
    }
    jpeg->src->skip_input_data(jpeg, (long)length);
    return TRUE;
}

/* Files hold 255 for no ink, as Adobe's programs write them. */
static void inks_to_rgb(const uint8_t *inks, size_t width, uint8_t *rgb) {
    for (size_t x = 0; x < width; x++) {
        for (size_t c = 0; c < 3; c++) {
            rgb[3 * x + c] = (uint8_t)((inks[4 * x + c] * inks[4 * x + 3] + 127) / 255);
        }
    }
}

static void read_rows(j_decompress_ptr jpeg, om_image *image) {
    JSAMPARRAY inks = NULL;
    if (jpeg->out_color_space == JCS_CMYK) {
        inks = jpeg->mem->alloc_sarray((j_common_ptr)jpeg, JPOOL_IMAGE, 4 * jpeg->output_width, 1);
    }
    while (jpeg->output_scanline < jpeg->output_height) {
        JSAMPROW row = image->pixels + jpeg->output_scanline * om_image_row_bytes(image);
        jpeg_read_scanlines(jpeg, inks ? inks : &row, 1);
        if (inks) {
            inks_to_rgb(inks[0], jpeg->output_width, row);
        }
    }
}

static om_status read_image(jpeg_reader *reader, om_decoding *decoding) {
    j_decompress_ptr jpeg = &reader->jpeg;
    jpeg_create_decompress(jpeg);
    jpeg->progress = &reader->progress;
    jpeg_mem_src(jpeg, decoding->bytes, decoding->length);
    jpeg_set_marker_processor(jpeg, JPEG_APP0 + 1, on_app1);
    jpeg_read_header(jpeg, TRUE);
    if (decoding->apply_exif && reader->exif) {
        OM_TRY(om_read_orientation(reader->exif, reader->exif_length, &decoding->orientation));
    }

    bool grey = jpeg->num_components == 1 && decoding->channels == 1;
    if (!grey && jpeg->out_color_space != JCS_CMYK) {
        jpeg->out_color_space = JCS_RGB;
    }
    OM_TRY(om_image_create(jpeg->image_height, jpeg->image_width, grey ? 1 : 3, &decoding->image));
    jpeg_start_decompress(jpeg);
    for (int i = 0; i < jpeg->num_components; i++) {
        /* A component gets its table with its first scan; libjpeg is silent if none comes. */
        if (!jpeg->comp_info[i].quant_table) {
            return truncated();
        }
    }
    read_rows(jpeg, &decoding->image);
    jpeg_finish_decompress(jpeg);
    return OM_OK;
}

/* The reader lives in the caller, since longjmp leaves this function's variables undefined. */
static om_status read_or_escape(jpeg_reader *reader, om_decoding *decoding) {
    if (setjmp(reader->escape)) {
        return reader->failure;
    }
    return read_image(reader, decoding);
}

om_status om_decode_jpeg(om_decoding *decoding) {
    jpeg_reader reader = {.progress.progress_monitor = on_progress};
    reader.jpeg.client_data = &reader;
    reader.jpeg.err = jpeg_std_error(&reader.errors);
    reader.errors.error_exit = on_error;
    reader.errors.emit_message = on_message;
    om_status status = read_or_escape(&reader, decoding);
    jpeg_destroy_decompress(&reader.jpeg);
    return status;
}
