/* The contracts of the integer convolution's kernels. None touches a target's memory past its rows
 * and columns. */
#ifndef OM_BACKENDS_CPU_INT8_CONV_KERNELS_H
#define OM_BACKENDS_CPU_INT8_CONV_KERNELS_H

#include "core/arithmetic.h"
#include "ops/integer.h"

/* Where sums go, and the steps of ops/integer.h on their way. */
typedef struct om_qconv_target {
    uint8_t *bytes;
    float *floats; /* In place of bytes. */
    const uint8_t *residual;
    int64_t stride;
    /* One of each for a column, and readable for a panel past the last. A sum starts from start,
     * which takes away what the input's zero point adds. */
    const int32_t *start;
    const float *scale, *offset;
    om_qconv_finish finish;
    bool tame; /* The result is bytes, and an int32 holds every t. */
} om_qconv_target;

static inline om_qconv_target om_qconv_target_at(const om_qconv_target *target, int64_t row,
                                                 int64_t column) {
    om_qconv_target at = *target;
    int64_t offset = row * at.stride + column;
    at.bytes = at.bytes ? at.bytes + offset : NULL;
    at.floats = at.floats ? at.floats + offset : NULL;
    at.residual = at.residual ? at.residual + offset : NULL;
    at.start += column;
    at.scale += column;
    at.offset += column;
    return at;
}

/* A row of a has depth bytes, a multiple of OM_QGEMM_DEPTH. b is a row of panels [depth / 4, panel,
 * 4 bytes], aligned to a vector. Those 4 bytes are 4 weights, or 2 in a product of 16-bit words. */
enum { OM_QGEMM_DEPTH = 8 };

/* A product by pairs needs only that no two neighbouring weights can overflow 16 bits. What would,
 * is moved to spare rows of the panel, and this list, after room for those, says whose they are. */
typedef struct om_spare_rows {
    int32_t count;
    int32_t offsets[]; /* In a row of a. */
} om_spare_rows;

typedef struct om_qgemm {
    const uint8_t *a;
    int64_t a_stride, rows, depth, columns;
    const int8_t *b;
    int64_t panel_bytes, spare_offset; /* From a panel to the next, and to its om_spare_rows. */
    const int8_t *next_b; /* Fetched during the last panel. NULL if all of b is in cache. */
    om_qconv_target target;
} om_qgemm;

/* Some rows of a, from an offset. Those with a bit in wanted go to consecutive rows of a target. */
typedef struct om_qtile {
    int64_t offset, first_row;
    uint32_t wanted;
} om_qtile;

/* A product on a matrix unit. Each step multiplies step_words * 4 bytes of each row, from that
 * step's offset. The tiles come in pairs, whose rows in the target follow one another. */
typedef struct om_qtiles {
    const uint8_t *a;
    int64_t a_stride;
    const int64_t *offsets;
    int64_t steps, step_words;
    const om_qtile *tiles;
    int64_t count, height;
    int64_t pass;             /* So many tiles take each panel in turn. */
    const int8_t *b, *next_b; /* As in om_qgemm, but in the order of tiles.c. */
    int64_t columns;
    om_qconv_target target;
} om_qtiles;

void om_amx_tile_product(const om_qtiles *args);

/* Winograd's F(4x4, 3x3) in integers. Its slots are 16-bit words, and its results 576 times the
 * sums, modulo 2^32. That tells apart the sums that are smaller than OM_QWINOGRAD_RANGE. */
enum { OM_QWINOGRAD_INPUTS = 6, OM_QWINOGRAD_OUTPUTS = 4, OM_QWINOGRAD_SLOTS = 36 };
enum { OM_QWINOGRAD_RANGE = 1 << 25 };

/* Only a tile of 4 lines needs the last row of slots, and only one of 4 columns their last column.
 * The tall tiles come first, and the wide ones are together. Sums that are not needed stay unset.
 */
typedef struct om_slot_rows {
    int64_t bytes; /* From one slot's a to the next. */
    int64_t first_wide, end_tall, end_wide;
} om_slot_rows;

/* A depthwise convolution sums in floats, which hold every sum of this many taps exactly. It works
 * on lines [pixels, OM_QDEPTHWISE_VECTORS * lanes], and reads them in whole runs of outputs. */
enum { OM_QDEPTHWISE_TAPS = 256, OM_QDEPTHWISE_VECTORS = 4, OM_QDEPTHWISE_RUN = 7 };

typedef struct om_qdepthwise {
    const float *const *lines; /* One for each row of taps. */
    const float *weights;      /* [channels / lanes, rows, taps, lanes] */
    int64_t rows, taps, stride, dilation;
    int64_t outputs, channels;
    int64_t ahead; /* From the target to the bytes to prefetch. */
    om_qconv_target target;
} om_qdepthwise;

/* Two output lines of a 3x3 or 5x5 depthwise convolution, or the same line twice. A unit is as many
 * channels as a vector has bytes; those left over are twin units of half as many. The target is
 * tame and has no residual, and its three rows are in the order of the units' places. */
enum { OM_QUADS_SIDE = 5 };

typedef struct om_quads {
    const uint8_t *rows[2][OM_QUADS_SIDE]; /* The input lines under each. */
    uint8_t *results[2];
    const int8_t *weights; /* [units, taps across, quads of rows, places, 4] */
    int64_t side, stride;
    int64_t left, width, outputs, channels; /* left is the first window's, negative in padding. */
    int64_t first_unit, end_unit;
    uint8_t padding;
    const om_qconv_target *target;
} om_quads;

/* A last twin unit overlaps the one before. */
static inline int64_t om_quads_first_channel(int64_t channels, int64_t places, int64_t unit) {
    int64_t twins = om_max(0, unit - channels / places);
    return om_min(unit * places - twins * places / 2, channels - places / 2);
}

typedef struct om_qconv_kernels {
    int tile_rows, panel;
    int byte_bias;       /* What the product of bytes takes from each activation. */
    bool needs_headroom; /* That product is exact only under om_has_headroom. */
    double byte_cycles, pair_cycles, word_cycles; /* To multiply 4 bytes of a by one vector of b. */

    void (*byte_product)(const om_qgemm *args);
    void (*pair_product)(const om_qgemm *args); /* NULL unless needs_headroom. */
    void (*word_product)(const om_qgemm *args);
    void (*tile_product)(const om_qtiles *args); /* NULL without a matrix unit. */

    void (*widen)(int16_t *to, const uint8_t *from, int64_t count);

    /* A tile's pixels, of at least 2 * lanes channels, to its slots. */
    void (*winograd_input)(int16_t *slots, int64_t slot_stride, const uint8_t *const *pixels,
                           int64_t count);

    /* One panel of each slot, into sums [rows, slots, panel]. */
    void (*winograd_products)(const om_qgemm *args, const om_slot_rows *slots, int32_t *sums);
    /* One row of those to the tile's pixels, whose lines are line_pixels apart. */
    void (*winograd_output)(const int32_t *sums, const om_qconv_target *target, int64_t line_pixels,
                            int64_t height, int64_t width, int64_t columns);

    /* Some channels of pixels that are stride bytes apart, as part of such a line. It prefetches
     * those that are ahead bytes on. */
    void (*depthwise_input)(float *line, const uint8_t *from, int64_t stride, int64_t pixels,
                            int64_t channels, int64_t ahead);
    void (*depthwise_line)(const om_qdepthwise *args);
    void (*quads_lines)(const om_quads *args); /* NULL without a dot product of bytes. */
} om_qconv_kernels;

#endif
