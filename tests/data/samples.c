#include "data/samples.h"

#include "core/random.h"
#include "support/test.h"

#include <stdio.h>
#include <stdlib.h>

#include <jpeglib.h>
#include <spng.h>
#include <webp/encode.h>

om_image sample_picture(int32_t height, int32_t width) {
    om_image picture;
    assert_int_equal(om_image_create(height, width, 3, &picture), OM_OK);
    for (int32_t i = 0; i < height * width * 3; i++) {
        int32_t down = i / 3 / width * 240 / height;
        int32_t across = i / 3 % width * 240 / width;
        int32_t colour[] = {down, across, 240 - (down + across) / 2};
        picture.pixels[i] = (uint8_t)(colour[i % 3] + om_random_bits(1, (uint64_t)i) % 8);
    }
    return picture;
}

void sample_insert(sample *file, size_t at, const void *bytes, size_t length) {
    uint8_t *grown = realloc(file->bytes, file->length + length);
    if (!grown) {
        abort();
    }
    memmove(grown + at + length, grown + at, file->length - at);
    memcpy(grown + at, bytes, length);
    *file = (sample){grown, file->length + length};
}

typedef struct jpeg_form {
    sample_kind kind;
    const jpeg_scan_info *script;
    int scans;
    int across, down; /* Subsampling; 0 means 2. */
} jpeg_form;

static sample encode_jpeg(const om_image *picture, jpeg_form form) {
    struct jpeg_error_mgr errors;
    struct jpeg_compress_struct jpeg = {.err = jpeg_std_error(&errors)};
    unsigned char *bytes = NULL;
    unsigned long length = 0;
    jpeg_create_compress(&jpeg);
    jpeg_mem_dest(&jpeg, &bytes, &length);
    jpeg.image_height = (JDIMENSION)picture->height;
    jpeg.image_width = (JDIMENSION)picture->width;
    jpeg.input_components = 3;
    jpeg.in_color_space = JCS_RGB;
    jpeg_set_defaults(&jpeg);
    jpeg_set_quality(&jpeg, 95, TRUE);
    jpeg.comp_info[0].h_samp_factor = form.across ? form.across : 2;
    jpeg.comp_info[0].v_samp_factor = form.down ? form.down : 2;
    jpeg.restart_interval = form.kind == JPEG_RESTARTS;
    if (form.script) {
        jpeg.scan_info = form.script;
        jpeg.num_scans = form.scans;
    } else if (form.kind == JPEG_PROGRESSIVE) {
        jpeg_simple_progression(&jpeg);
    }
    jpeg_start_compress(&jpeg, TRUE);
    while (jpeg.next_scanline < jpeg.image_height) {
        JSAMPROW row = picture->pixels + jpeg.next_scanline * om_image_row_bytes(picture);
        jpeg_write_scanlines(&jpeg, &row, 1);
    }
    jpeg_finish_compress(&jpeg);
    jpeg_destroy_compress(&jpeg);
    return (sample){bytes, length};
}

sample sample_jpeg_with_scans(const om_image *picture, int scans) {
    jpeg_scan_info script[1 + 3 * 63] = {{3, {0, 1, 2}, 0, 0, 0, 0}};
    for (int i = 0; i < scans - 1; i++) {
        script[1 + i] = (jpeg_scan_info){1, {i % 3}, 1 + i / 3, 1 + i / 3, 0, 0};
    }
    return encode_jpeg(picture, (jpeg_form){.script = script, .scans = scans});
}

sample sample_jpeg_subsampled(const om_image *picture, sample_kind kind, int across, int down) {
    static const jpeg_scan_info each_alone[] = {
        {1, {0}, 0, 63, 0, 0}, {1, {1}, 0, 63, 0, 0}, {1, {2}, 0, 63, 0, 0}};
    const jpeg_scan_info *script = kind == JPEG_SCAN_PER_COMPONENT ? each_alone : NULL;
    return encode_jpeg(picture, (jpeg_form){kind, script, 3, across, down});
}

static sample encode_png(const om_image *picture, bool interlaced) {
    struct spng_ihdr header = {
        .width = (uint32_t)picture->width,
        .height = (uint32_t)picture->height,
        .bit_depth = 8,
        .color_type = SPNG_COLOR_TYPE_TRUECOLOR,
        .interlace_method = interlaced,
    };
    spng_ctx *png = spng_ctx_new(SPNG_CTX_ENCODER);
    spng_set_option(png, SPNG_ENCODE_TO_BUFFER, 1);
    spng_set_ihdr(png, &header);
    int error = spng_encode_image(png, picture->pixels, header.height * om_image_row_bytes(picture),
                                  SPNG_FMT_PNG, SPNG_ENCODE_FINALIZE);
    assert_int_equal(error, 0);
    sample file;
    file.bytes = spng_get_png_buffer(png, &file.length, &error);
    spng_ctx_free(png);
    return file;
}

static sample encode_webp(const om_image *picture, bool lossless) {
    uint8_t *bytes = NULL;
    int stride = (int)om_image_row_bytes(picture);
    size_t length = lossless ? WebPEncodeLosslessRGB(picture->pixels, picture->width,
                                                     picture->height, stride, &bytes)
                             : WebPEncodeRGB(picture->pixels, picture->width, picture->height,
                                             stride, 95, &bytes);
    sample file = {0};
    sample_insert(&file, 0, bytes, length);
    WebPFree(bytes);
    return file;
}

static sample encode_bmp(const om_image *picture) {
    uint32_t width = (uint32_t)picture->width;
    uint32_t height = (uint32_t)picture->height;
    uint32_t padding = width % 4;
    uint32_t header[13] = {
        54 + height * (3 * width + padding), 0, 54, 40, width, height, 24 << 16 | 1};
    sample file = {0};
    sample_insert(&file, 0, "BM", 2);
    sample_insert(&file, file.length, header, sizeof header);
    for (size_t y = height; y-- > 0;) {
        for (size_t x = 0; x < width; x++) {
            const uint8_t *rgb = picture->pixels + 3 * (y * width + x);
            uint8_t padded[6] = {rgb[2], rgb[1], rgb[0]};
            sample_insert(&file, file.length, padded, x + 1 < width ? 3 : 3 + padding);
        }
    }
    return file;
}

sample sample_encode(const om_image *picture, sample_kind kind) {
    switch (kind) {
    case WEBP_LOSSY:
    case WEBP_LOSSLESS:
        return encode_webp(picture, kind == WEBP_LOSSLESS);
    case PNG_PLAIN:
    case PNG_INTERLACED:
        return encode_png(picture, kind == PNG_INTERLACED);
    case BMP_PLAIN:
        return encode_bmp(picture);
    default:
        return sample_jpeg_subsampled(picture, kind, 2, 2);
    }
}
