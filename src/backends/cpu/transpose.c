/* Memory is the limit here, so the compiler's own four-lane vectors serve every processor. */
#include "backends/cpu/transpose.h"

#include "core/arithmetic.h"
#include "core/dtype.h"

#include <string.h>

typedef float quad __attribute__((vector_size(16)));
enum { SIDE = 4, LINE = 16 };

static inline quad load(const float *from) {
    quad value;
    memcpy(&value, from, sizeof value);
    return value;
}

static inline void store(float *to, quad value) {
    memcpy(to, &value, sizeof value);
}

static inline quad zip_low(quad a, quad b) {
    return (quad){a[0], b[0], a[1], b[1]};
}

static inline quad zip_high(quad a, quad b) {
    return (quad){a[2], b[2], a[3], b[3]};
}

static inline void turn_square(float *to, int64_t to_stride, const float *from,
                               int64_t from_stride) {
    quad a = load(from);
    quad b = load(from + from_stride);
    quad c = load(from + 2 * from_stride);
    quad d = load(from + 3 * from_stride);
    store(to, zip_low(zip_low(a, c), zip_low(b, d)));
    store(to + to_stride, zip_high(zip_low(a, c), zip_low(b, d)));
    store(to + 2 * to_stride, zip_low(zip_high(a, c), zip_high(b, d)));
    store(to + 3 * to_stride, zip_high(zip_high(a, c), zip_high(b, d)));
}

static void copy_strided(float *to, int64_t to_step, const float *from, int64_t from_step,
                         int64_t count) {
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++) {
        memcpy(to + i * to_step, from + i * from_step, sizeof *to);
    }
}

void om_transpose_rows(float *to, int64_t to_stride, const float *from, int64_t from_stride,
                       int64_t rows, int64_t length) {
    int64_t square_rows = rows / SIDE * SIDE;
    int64_t square_length = length / SIDE * SIDE;
    /* A cache line of each row at a time, so that few lines of either side are open at once. */
    for (int64_t first = 0; first < square_length; first += LINE) {
        int64_t end = om_min(square_length, first + LINE);
        for (int64_t r = 0; r < square_rows; r += SIDE) {
            for (int64_t i = first; i < end; i += SIDE) {
                turn_square(to + r * to_stride + i, to_stride, from + i * from_stride + r,
                            from_stride);
            }
        }
    }
    for (int64_t i = square_length; i < length; i++) {
        copy_strided(to + i, to_stride, from + i * from_stride, 1, square_rows);
    }
    for (int64_t r = square_rows; r < rows; r++) {
        copy_strided(to + r * to_stride, 1, from + r, from_stride, length);
    }
}

void om_zip_rows(float *to, const float *a, const float *b, int64_t count) {
    int64_t i = 0;
    for (; i + SIDE <= count; i += SIDE) {
        quad first = load(a + i);
        quad second = load(b + i);
        store(to + 2 * i, zip_low(first, second));
        store(to + 2 * i + SIDE, zip_high(first, second));
    }
    for (; i < count; i++) {
        to[2 * i] = om_filter_at(a, i);
        to[2 * i + 1] = om_filter_at(b, i);
    }
}
