/* BMP, through stb_image.
 *
 * stb_image trusts its input: it makes up the rows that a file lacks and takes colours past a short
 * palette from the stack, and its releases disagree on where the pixels start. So it gets a checked
 * copy, always laid out the same way. */
#include "core/arithmetic.h"
#include "core/error.h"
#include "core/memory.h"
#include "data/codec.h"

#include <string.h>

#ifndef __clang_analyzer__ /* Its findings in stb_image are not ours to mend. */
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_STATIC
#endif
#define STBI_ONLY_BMP
#define STBI_NO_LINEAR
#define STBI_NO_STDIO
#define STBI_ASSERT(condition) ((void)0)
#define STBI_MALLOC(size) om_alloc(size, 1)
#define STBI_REALLOC(block, size) om_resize(block, size, 1)
#define STBI_FREE(block) om_free(block)
/* gcc reports stb_image's unused declarations at the end of this file. */
#pragma GCC diagnostic ignored "-Wunused-function"
#include <stb_image.h>

/* Offsets in a file with Windows' 40-byte header, which the later ones extend. */
enum {
    PIXELS_OFFSET_AT = 10,
    HEADER_AT = 14,
    WIDTH_AT = 18,
    HEIGHT_AT = 22,
    PLANES_AT = 26,
    BITS_AT = 28,
    COMPRESSION_AT = 30,
    MASKS_AT = 54,
};

/* The same for OS/2's 12-byte header. */
enum { OS2_HEIGHT_AT = 20, OS2_BITS_AT = 24 };

enum { OS2_HEADER_BYTES = 12, WINDOWS_HEADER_BYTES = 40, MASKS_BYTES = 12, MAX_COLOURS = 256 };
enum { UNCOMPRESSED = 0, BIT_FIELDS = 3 };

typedef struct bmp_layout {
    int64_t width, height;
    bool top_down;
    uint32_t bits, compression;
    size_t palette_at, colour_bytes;
    size_t pixels_at;
} bmp_layout;

static om_status truncated(void) {
    return OM_FAIL(OM_ERROR_FORMAT, "truncated BMP file");
}

static om_status read_layout(const uint8_t *bytes, size_t length, bmp_layout *layout) {
    size_t header_bytes = om_read_u32le(bytes + HEADER_AT);
    if (header_bytes != OS2_HEADER_BYTES && header_bytes < WINDOWS_HEADER_BYTES) {
        return OM_FAIL(OM_ERROR_FORMAT, "damaged BMP file: a header of %zu bytes", header_bytes);
    }
    if (length < HEADER_AT + header_bytes) {
        return truncated();
    }
    layout->palette_at = HEADER_AT + header_bytes;
    layout->pixels_at = om_read_u32le(bytes + PIXELS_OFFSET_AT);
    if (header_bytes == OS2_HEADER_BYTES) {
        layout->width = om_read_u16le(bytes + WIDTH_AT);
        layout->height = om_read_u16le(bytes + OS2_HEIGHT_AT);
        layout->bits = om_read_u16le(bytes + OS2_BITS_AT);
        layout->colour_bytes = 3;
    } else {
        int64_t height = (int32_t)om_read_u32le(bytes + HEIGHT_AT);
        layout->width = (int32_t)om_read_u32le(bytes + WIDTH_AT);
        layout->height = om_max(height, -height);
        layout->top_down = height < 0;
        layout->bits = om_read_u16le(bytes + BITS_AT);
        layout->compression = om_read_u32le(bytes + COMPRESSION_AT);
        layout->colour_bytes = 4;
    }
    return OM_OK;
}

static om_status check_layout(const bmp_layout *layout) {
    if (layout->compression != UNCOMPRESSED && layout->compression != BIT_FIELDS) {
        return OM_FAIL(OM_ERROR_UNSUPPORTED, "compressed BMP files are not supported");
    }
    uint32_t bits = layout->bits;
    if (bits != 1 && bits != 4 && bits != 8 && bits != 16 && bits != 24 && bits != 32) {
        return OM_FAIL(OM_ERROR_UNSUPPORTED, "BMP files of %u bits a pixel are not supported",
                       bits);
    }
    size_t palette_end = layout->palette_at + (bits <= 8 ? layout->colour_bytes : 0);
    if (layout->pixels_at < palette_end ||
        (layout->compression == BIT_FIELDS && layout->pixels_at < MASKS_AT + MASKS_BYTES)) {
        return OM_FAIL(OM_ERROR_FORMAT, "damaged BMP file: its pixels overlap its header");
    }
    return om_check_image_size(layout->height, layout->width);
}

static void write_u32le(uint8_t *bytes, uint32_t value) {
    for (int i = 0; i < 4; i++) {
        bytes[i] = (uint8_t)(value >> 8 * i);
    }
}

/* Of the masks or the full palette that follow the copy's header. */
static size_t table_bytes(const bmp_layout *layout) {
    if (layout->bits <= 8) {
        return (size_t)4 * MAX_COLOURS;
    }
    return layout->compression == BIT_FIELDS ? MASKS_BYTES : 0;
}

static void write_header(const uint8_t *file, const bmp_layout *layout, uint8_t *copy) {
    memcpy(copy, file, PIXELS_OFFSET_AT);
    write_u32le(copy + PIXELS_OFFSET_AT, (uint32_t)(MASKS_AT + table_bytes(layout)));
    write_u32le(copy + HEADER_AT, WINDOWS_HEADER_BYTES);
    write_u32le(copy + WIDTH_AT, (uint32_t)layout->width);
    write_u32le(copy + HEIGHT_AT, (uint32_t)(layout->top_down ? -layout->height : layout->height));
    copy[PLANES_AT] = 1;
    copy[BITS_AT] = (uint8_t)layout->bits;
    copy[COMPRESSION_AT] = (uint8_t)layout->compression;
    if (layout->bits > 8) {
        memcpy(copy + MASKS_AT, file + MASKS_AT, table_bytes(layout));
        return;
    }
    size_t colours = (layout->pixels_at - layout->palette_at) / layout->colour_bytes;
    for (size_t i = 0; i < colours && i < MAX_COLOURS; i++) {
        memcpy(copy + MASKS_AT + 4 * i, file + layout->palette_at + i * layout->colour_bytes, 3);
    }
}

om_status om_decode_bmp(om_decoding *decoding) {
    bmp_layout layout = {0};
    OM_TRY(read_layout(decoding->bytes, decoding->length, &layout));
    OM_TRY(check_layout(&layout));
    size_t pixel_bytes = (size_t)(om_ceil_div(layout.width * layout.bits, 32) * 4 * layout.height);
    if (decoding->length < layout.pixels_at + pixel_bytes) {
        return truncated();
    }

    size_t header_bytes = MASKS_AT + table_bytes(&layout);
    uint8_t *copy = om_alloc(header_bytes + pixel_bytes, 1);
    if (!copy) {
        return OM_ERROR_MEMORY;
    }
    write_header(decoding->bytes, &layout, copy);
    memcpy(copy + header_bytes, decoding->bytes + layout.pixels_at, pixel_bytes);
    int width = 0;
    int height = 0;
    uint8_t *pixels =
        stbi_load_from_memory(copy, (int)(header_bytes + pixel_bytes), &width, &height, NULL, 3);
    om_free(copy);
    if (!pixels) {
        return strcmp(stbi_failure_reason(), "outofmem") == 0
                   ? OM_ERROR_MEMORY
                   : OM_FAIL(OM_ERROR_UNSUPPORTED, "the BMP file's colour masks are not supported");
    }
    om_status status = om_image_create(height, width, 3, &decoding->image);
    if (status == OM_OK) {
        memcpy(decoding->image.pixels, pixels, om_image_bytes(&decoding->image));
    }
    om_free(pixels);
    return status;
}
