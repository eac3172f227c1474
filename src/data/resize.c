/* One pass per axis, both on one loop that blends whole lines of bytes. For the horizontal pass,
 * strips of rows are transposed, so that a column of a strip becomes such a line. */
#include "data/resize.h"

#include "core/arithmetic.h"
#include "core/error.h"
#include "data/blend.h"

#include <string.h>

enum { LANES = 32, TILE = 16 };

typedef uint8_t tile_row __attribute__((vector_size(TILE)));

#ifdef __clang__
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (tile_row){__VA_ARGS__})
#endif

/* Interleaving the upper rows with the lower ones rotates the 8 bits of each byte's position by
 * one, so four rounds swap row and column. */
static void transpose_tile(const uint8_t *from, size_t from_stride, uint8_t *to, size_t to_stride) {
    tile_row rows[5][TILE];
#pragma GCC unroll 16
    for (size_t i = 0; i < TILE; i++) {
        memcpy(&rows[0][i], from + i * from_stride, TILE);
    }
#pragma GCC unroll 4
    for (size_t round = 0; round < 4; round++) {
#pragma GCC unroll 8
        for (size_t i = 0; i < TILE / 2; i++) {
            tile_row a = rows[round][i];
            tile_row b = rows[round][i + TILE / 2];
            rows[round + 1][2 * i] =
                SHUFFLE(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
            rows[round + 1][2 * i + 1] =
                SHUFFLE(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31);
        }
    }
#pragma GCC unroll 16
    for (size_t i = 0; i < TILE; i++) {
        memcpy(to + i * to_stride, &rows[4][i], TILE);
    }
}

static void transpose(const uint8_t *from, size_t from_stride, size_t rows, size_t columns,
                      uint8_t *to, size_t to_stride) {
    if (rows < TILE || columns < TILE) {
        for (size_t y = 0; y < rows; y++) {
            for (size_t x = 0; x < columns; x++) {
                to[x * to_stride + y] = from[y * from_stride + x];
            }
        }
        return;
    }
    for (size_t top = 0; top < rows; top += TILE) {
        for (size_t left = 0; left < columns; left += TILE) {
            size_t y = om_block_start(top, TILE, rows);
            size_t x = om_block_start(left, TILE, columns);
            transpose_tile(from + y * from_stride + x, from_stride, to + x * to_stride + y,
                           to_stride);
        }
    }
}

static om_status resize_vertically(const om_pixels *from, const om_sampling *rows,
                                   om_scratch *scratch, om_row_sink sink) {
    om_pixels line;
    OM_TRY(om_pixels_take(scratch, 1, from->width, from->channels, &line));
    for (int32_t y = 0; y < rows->count; y++) {
        om_blend_lines(scratch->isa, from->first, from->stride, line.stride, &rows->taps[y], 1,
                       line.first);
        sink.put(sink.target, y, line.first);
    }
    return OM_OK;
}

static om_status resize_horizontally(const om_pixels *from, const om_sampling *columns,
                                     om_scratch *scratch, om_row_sink sink) {
    size_t from_bytes = om_pixels_row_bytes(from);
    size_t to_bytes = (size_t)columns->count * (size_t)from->channels;
    size_t line = LANES * (size_t)from->channels;
    uint8_t *strip = om_scratch_take(scratch, (from_bytes + 2 * to_bytes) * LANES);
    if (!strip) {
        return OM_ERROR_MEMORY;
    }
    uint8_t *blended = strip + from_bytes * LANES;
    uint8_t *finished = blended + to_bytes * LANES;
    size_t height = (size_t)from->height;
    size_t strip_rows = (size_t)om_min(from->height, LANES);
    if (strip_rows < LANES) {
        memset(strip, 0, from_bytes * LANES); /* The lanes that no row fills are blended too. */
    }
    for (size_t top = 0; top < height; top += strip_rows) {
        size_t start = om_block_start(top, strip_rows, height);
        transpose(from->first + start * from->stride, from->stride, strip_rows, from_bytes, strip,
                  LANES);
        om_blend_lines(scratch->isa, strip, line, line, columns->taps, columns->count, blended);
        transpose(blended, LANES, to_bytes, strip_rows, finished, to_bytes);
        for (size_t y = top; y < start + strip_rows; y++) {
            sink.put(sink.target, (int32_t)y, finished + (y - start) * to_bytes);
        }
    }
    return OM_OK;
}

/* Values are rounded and clipped between the passes, so their order shows. This is Pillow's rule,
 * which also keeps the image between them no larger than the source or the result. */
static bool rows_go_first(const om_sampling *rows, const om_sampling *columns) {
    return rows->pixels_lost > 0 && rows->pixels_lost > 2 * columns->pixels_lost;
}

om_status om_resize_pixels(const om_pixels *source, const om_sampling *rows,
                           const om_sampling *columns, om_scratch *scratch, om_row_sink sink) {
    om_pixels between;
    if (rows_go_first(rows, columns)) {
        OM_TRY(om_pixels_take(scratch, rows->count, source->width, source->channels, &between));
        OM_TRY(resize_vertically(source, rows, scratch, om_sink_into(&between)));
        return resize_horizontally(&between, columns, scratch, sink);
    }
    OM_TRY(om_pixels_take(scratch, source->height, columns->count, source->channels, &between));
    OM_TRY(resize_horizontally(source, columns, scratch, om_sink_into(&between)));
    return resize_vertically(&between, rows, scratch, sink);
}

static om_status resize_into(const om_image *image, om_filter filter, om_resize_window rows,
                             om_resize_window columns, om_scratch *scratch, om_image *part) {
    om_sampling down;
    om_sampling across;
    OM_TRY(om_sampling_create(filter, (om_span){0, image->height}, rows, scratch, &down));
    OM_TRY(om_sampling_create(filter, (om_span){0, image->width}, columns, scratch, &across));
    om_pixels all = om_pixels_of(image);
    om_pixels source = om_pixels_part(&all, (om_rect){down.source_first, across.source_first,
                                                      down.source_count, across.source_count});
    om_pixels target = om_pixels_of(part);
    return om_resize_pixels(&source, &down, &across, scratch, om_sink_into(&target));
}

om_status om_resize_image(const om_image *image, om_filter filter, om_resize_window rows,
                          om_resize_window columns, om_image *part) {
    om_scratch scratch;
    *part = (om_image){0};
    OM_TRY(om_scratch_open(&scratch));
    om_status status = om_image_create(rows.count, columns.count, image->channels, part);
    if (status == OM_OK) {
        status = resize_into(image, filter, rows, columns, &scratch, part);
    }
    if (status != OM_OK) {
        om_image_free(part);
    }
    om_scratch_close(&scratch);
    return status;
}
