#include "data/encode.h"

#include "core/error.h"
#include "data/bytes.h"

#include <setjmp.h>
#include <spng.h>
#include <stdio.h>

#include <jpeglib.h>

#include <jerror.h>

enum { JPEG_CHUNK_BYTES = 16 << 10 };

static om_status hand_over(om_status status, om_bytes *file, uint8_t **bytes, size_t *length) {
    if (status != OM_OK) {
        om_bytes_free(file);
    }
    *bytes = file->bytes;
    *length = file->length;
    return status;
}

static int append_png(spng_ctx *png, void *file, void *bytes, size_t length) {
    (void)png;
    return om_bytes_append(file, bytes, length) == OM_OK ? SPNG_OK : SPNG_IO_ERROR;
}

om_status om_image_encode_png(const om_image *image, uint8_t **bytes, size_t *length) {
    struct spng_ihdr header = {
        .width = (uint32_t)image->width,
        .height = (uint32_t)image->height,
        .bit_depth = 8,
        .color_type = image->channels == 1 ? SPNG_COLOR_TYPE_GRAYSCALE : SPNG_COLOR_TYPE_TRUECOLOR,
    };
    om_bytes file = {0};
    spng_ctx *png = spng_ctx_new(SPNG_CTX_ENCODER);
    int error = png ? spng_set_png_stream(png, append_png, &file) : SPNG_EMEM;
    error = error ? error : spng_set_ihdr(png, &header);
    error = error ? error
                  : spng_encode_image(png, image->pixels, om_image_bytes(image), SPNG_FMT_PNG,
                                      SPNG_ENCODE_FINALIZE);
    spng_ctx_free(png);
    om_status status = OM_OK;
    /* After a write that fails early, the library says only that its state is bad. */
    if (error == SPNG_EMEM || error == SPNG_EZLIB_INIT || error == SPNG_IO_ERROR ||
        error == SPNG_EBADSTATE) {
        status = OM_FAIL(OM_ERROR_MEMORY, "out of memory for the PNG file");
    } else if (error) {
        status = OM_FAIL(OM_ERROR_ARGUMENT, "cannot make a PNG file: %s", spng_strerror(error));
    }
    return hand_over(status, &file, bytes, length);
}

typedef struct jpeg_writer {
    struct jpeg_compress_struct jpeg;
    struct jpeg_error_mgr errors;
    struct jpeg_destination_mgr destination;
    jmp_buf escape;
    om_bytes file;
} jpeg_writer;

static void on_error(j_common_ptr jpeg) {
    longjmp(((jpeg_writer *)jpeg->client_data)->escape, 1);
}

/* The file's length counts the chunk that libjpeg is filling. */
static void add_chunk(j_compress_ptr jpeg) {
    om_bytes *file = &((jpeg_writer *)jpeg->client_data)->file;
    if (om_bytes_reserve(file, file->length + JPEG_CHUNK_BYTES) != OM_OK) {
        ERREXIT1(jpeg, JERR_OUT_OF_MEMORY, 0);
    }
    jpeg->dest->next_output_byte = file->bytes + file->length;
    jpeg->dest->free_in_buffer = JPEG_CHUNK_BYTES;
    file->length += JPEG_CHUNK_BYTES;
}

static boolean on_full_chunk(j_compress_ptr jpeg) {
    add_chunk(jpeg);
    return TRUE;
}

static void trim_last_chunk(j_compress_ptr jpeg) {
    ((jpeg_writer *)jpeg->client_data)->file.length -= jpeg->dest->free_in_buffer;
}

static om_status compress(jpeg_writer *writer, const om_image *image, int quality) {
    j_compress_ptr jpeg = &writer->jpeg;
    if (setjmp(writer->escape)) {
        char text[JMSG_LENGTH_MAX];
        jpeg->err->format_message((j_common_ptr)jpeg, text);
        bool memory = jpeg->err->msg_code == JERR_OUT_OF_MEMORY;
        return OM_FAIL(memory ? OM_ERROR_MEMORY : OM_ERROR_LIMIT, "cannot make a JPEG file: %s",
                       text);
    }
    jpeg_create_compress(jpeg);
    jpeg->dest = &writer->destination;
    jpeg->image_width = (JDIMENSION)image->width;
    jpeg->image_height = (JDIMENSION)image->height;
    jpeg->input_components = image->channels;
    jpeg->in_color_space = image->channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(jpeg);
    jpeg_set_quality(jpeg, quality, TRUE);
    jpeg_start_compress(jpeg, TRUE);
    while (jpeg->next_scanline < jpeg->image_height) {
        JSAMPROW row = image->pixels + jpeg->next_scanline * om_image_row_bytes(image);
        jpeg_write_scanlines(jpeg, &row, 1);
    }
    jpeg_finish_compress(jpeg);
    return OM_OK;
}

om_status om_image_encode_jpeg(const om_image *image, int quality, uint8_t **bytes,
                               size_t *length) {
    jpeg_writer writer = {
        .destination = {.init_destination = add_chunk,
                        .empty_output_buffer = on_full_chunk,
                        .term_destination = trim_last_chunk},
    };
    writer.jpeg.client_data = &writer;
    writer.jpeg.err = jpeg_std_error(&writer.errors);
    writer.errors.error_exit = on_error;
    om_status status = compress(&writer, image, quality);
    jpeg_destroy_compress(&writer.jpeg);
    return hand_over(status, &writer.file, bytes, length);
}
