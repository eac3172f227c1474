/* One pass per axis, both on one loop that blends whole lines of bytes. For the horizontal pass,
 * strips of rows are transposed, so that a column of a strip becomes such a line. */
#include "data/resize.h"

#include "core/arithmetic.h"
#include "core/error.h"
#include "core/memory.h"

#include <string.h>

#define ALWAYS_INLINE static inline __attribute__((always_inline))

enum { LANES = 32, WORDS = LANES / 4, TILE = 16, HALF = 1 << (OM_WEIGHT_BITS - 1) };

typedef uint8_t tile_row __attribute__((vector_size(TILE)));

/* VECTOR_LOOP keeps a short loop from being unrolled into scalars before the vectorizer sees it. */
#ifdef __clang__
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#define VECTOR_LOOP _Pragma("clang loop vectorize(enable) interleave(disable) unroll(disable)")
#else
#define VECTOR_LOOP _Pragma("GCC unroll 2")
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

/* The last block of a line steps back over the one before, so that none is partial. */
static size_t block_start(size_t at, size_t block, size_t length) {
    return at + block <= length ? at : length - block;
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
            size_t y = block_start(top, TILE, rows);
            size_t x = block_start(left, TILE, columns);
            transpose_tile(from + y * from_stride + x, from_stride, to + x * to_stride + y,
                           to_stride);
        }
    }
}

/* Takes a sum that started at one half. */
ALWAYS_INLINE uint32_t to_level(uint32_t sum) {
    int32_t level = (int32_t)sum >> OM_WEIGHT_BITS;
    level = level < 0 ? 0 : level;
    return (uint32_t)(level > UINT8_MAX ? UINT8_MAX : level);
}

static uint8_t blend_byte(const uint8_t *from, size_t stride, om_sample_taps taps) {
    uint32_t sum = HALF;
    for (int32_t t = 0; t < taps.count; t++) {
        sum += from[(size_t)(taps.first + t) * stride] * (uint32_t)taps.weights[t];
    }
    return (uint8_t)to_level(sum);
}

/* Widening bytes would cost more than multiplying them, so they stay four to a word. Modulo 2^32,
 * the sum over words shifted down to some byte is that byte's sum plus 256 times the sum over words
 * shifted down to the next. */
ALWAYS_INLINE void blend_block(const uint8_t *from, size_t stride, om_sample_taps taps,
                               uint8_t *to) {
    uint32_t sums[4][WORDS] = {{0}};
    for (int32_t t = 0; t < taps.count; t++) {
        const uint8_t *line = from + (size_t)(taps.first + t) * stride;
        uint32_t weight = (uint32_t)taps.weights[t];
        VECTOR_LOOP
        for (size_t i = 0; i < WORDS; i++) {
            uint32_t word;
            memcpy(&word, line + sizeof word * i, sizeof word);
            sums[0][i] += word * weight;
            sums[1][i] += (word >> 8) * weight;
            sums[2][i] += (word >> 16) * weight;
            sums[3][i] += (word >> 24) * weight;
        }
    }
    uint32_t levels[WORDS];
    VECTOR_LOOP
    for (size_t i = 0; i < WORDS; i++) {
        levels[i] = to_level(HALF + sums[0][i] - (sums[1][i] << 8)) |
                    to_level(HALF + sums[1][i] - (sums[2][i] << 8)) << 8 |
                    to_level(HALF + sums[2][i] - (sums[3][i] << 8)) << 16 |
                    to_level(HALF + sums[3][i]) << 24;
    }
    memcpy(to, levels, LANES);
}

ALWAYS_INLINE void blend_portably(const uint8_t *from, size_t stride, size_t length,
                                  const om_sampling *sampling, uint8_t *to) {
    for (int32_t i = 0; i < sampling->count; i++, to += length) {
        if (length < LANES) {
            for (size_t at = 0; at < length; at++) {
                to[at] = blend_byte(from + at, stride, sampling->taps[i]);
            }
            continue;
        }
        for (size_t at = 0; at < length; at += LANES) {
            size_t start = block_start(at, LANES, length);
            blend_block(from + start, stride, sampling->taps[i], to + start);
        }
    }
}

#ifdef __x86_64__
/* The baseline has no instruction that multiplies 32-bit lanes. */
__attribute__((target("avx2"))) static void blend_avx2(const uint8_t *from, size_t stride,
                                                       size_t length, const om_sampling *sampling,
                                                       uint8_t *to) {
    blend_portably(from, stride, length, sampling, to);
}
#endif

/* Lines of length bytes, stride apart, become sampling->count lines without gaps. */
static void blend_lines(const uint8_t *from, size_t stride, size_t length,
                        const om_sampling *sampling, uint8_t *to) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2")) {
        blend_avx2(from, stride, length, sampling, to);
        return;
    }
#endif
    blend_portably(from, stride, length, sampling, to);
}

/* Each pass reads the source pixels of its sampling, which start at from, and fills an image. */
static void resize_vertically(const uint8_t *from, size_t stride, const om_sampling *rows,
                              om_image *to) {
    blend_lines(from, stride, om_image_row_bytes(to), rows, to->pixels);
}

static om_status resize_horizontally(const uint8_t *from, size_t stride, const om_sampling *columns,
                                     om_image *to) {
    size_t from_bytes = (size_t)columns->source_count * (size_t)to->channels;
    size_t to_bytes = om_image_row_bytes(to);
    size_t line = LANES * (size_t)to->channels;
    uint8_t *strip = om_alloc(from_bytes + to_bytes, LANES);
    if (!strip) {
        return OM_ERROR_MEMORY;
    }
    uint8_t *blended = strip + from_bytes * LANES;
    size_t strip_rows = (size_t)om_min(to->height, LANES);
    for (size_t top = 0; top < (size_t)to->height; top += strip_rows) {
        size_t y = block_start(top, strip_rows, (size_t)to->height);
        transpose(from + y * stride, stride, strip_rows, from_bytes, strip, LANES);
        blend_lines(strip, line, line, columns, blended);
        transpose(blended, LANES, to_bytes, strip_rows, to->pixels + y * to_bytes, to_bytes);
    }
    om_free(strip);
    return OM_OK;
}

/* Values are rounded and clipped between the passes, so their order shows. This is Pillow's rule,
 * which also keeps the image between them no larger than the source or the result. */
static bool rows_go_first(const om_image *image, om_resize_window rows, om_resize_window columns) {
    int64_t rows_lost = image->height - rows.size;
    return rows_lost > 0 && rows_lost > 2 * (image->width - columns.size);
}

static om_status run_passes(const om_image *image, const om_sampling *rows,
                            const om_sampling *columns, bool rows_first, om_image *part) {
    size_t stride = om_image_row_bytes(image);
    const uint8_t *corner = image->pixels + (size_t)rows->source_first * stride +
                            (size_t)columns->source_first * (size_t)image->channels;
    om_image between;
    OM_TRY(om_image_create(rows_first ? rows->count : rows->source_count,
                           rows_first ? columns->source_count : columns->count, image->channels,
                           &between));
    om_status status = OM_OK;
    if (rows_first) {
        resize_vertically(corner, stride, rows, &between);
        status = resize_horizontally(between.pixels, om_image_row_bytes(&between), columns, part);
    } else {
        status = resize_horizontally(corner, stride, columns, &between);
        resize_vertically(between.pixels, om_image_row_bytes(&between), rows, part);
    }
    om_image_free(&between);
    return status;
}

om_status om_resize_image(const om_image *image, om_filter filter, om_resize_window rows,
                          om_resize_window columns, om_image *part) {
    OM_TRY(om_image_create(rows.count, columns.count, image->channels, part));
    om_sampling vertical = {0};
    om_sampling horizontal = {0};
    om_status status = om_sampling_create(filter, image->height, rows, &vertical);
    if (status == OM_OK) {
        status = om_sampling_create(filter, image->width, columns, &horizontal);
    }
    if (status == OM_OK) {
        status =
            run_passes(image, &vertical, &horizontal, rows_go_first(image, rows, columns), part);
    }
    om_sampling_free(&vertical);
    om_sampling_free(&horizontal);
    if (status != OM_OK) {
        om_image_free(part);
    }
    return status;
}
