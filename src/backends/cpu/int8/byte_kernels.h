/* The contracts of the integer kernels but the convolution's. Each takes any positive count, and
 * touches no memory past it. */
#ifndef OM_BACKENDS_CPU_INT8_BYTE_KERNELS_H
#define OM_BACKENDS_CPU_INT8_BYTE_KERNELS_H

#include <stdbool.h>
#include <stdint.h>

struct om_qpair_attrs;
struct om_qavg_pool_attrs;

/* The scales and the zero points of a run of elements: one for all, or one for each. */
typedef struct om_byte_code {
    const float *scales;
    const uint8_t *zeros; /* NULL for 0. */
    bool by_element, is_signed;
} om_byte_code;

/* The taps of a window that lie inside the image. Each is a run of bytes. */
typedef struct om_byte_taps {
    const uint8_t *first;
    int64_t rows, columns, row_stride, column_stride;
} om_byte_taps;

typedef void om_pair_kernel(const struct om_qpair_attrs *attrs, const uint8_t *a, const uint8_t *b,
                            int64_t count, uint8_t *out);

typedef struct om_byte_kernels {
    void (*quantize)(const om_byte_code *code, const float *in, int64_t count, uint8_t *out);
    void (*dequantize)(const om_byte_code *code, const uint8_t *in, int64_t count, float *out);
    /* From two or more planes of floats to pixels of bytes, with one scale for all. */
    void (*quantize_planes)(const om_byte_code *code, const float *in, int64_t plane_stride,
                            int64_t channels, int64_t pixels, uint8_t *out);

    /* In these three, out may be an input. */
    om_pair_kernel *add, *mul;
    void (*look_up)(const uint8_t *table, const uint8_t *in, int64_t count, uint8_t *out);

    /* The largest of each column, or 0 if there are no rows. */
    void (*max_rows)(const uint8_t *in, int64_t rows, int64_t row_stride, int64_t count,
                     uint8_t *out);
    /* Writes floats, unless to_bytes. */
    void (*average)(const struct om_qavg_pool_attrs *attrs, const om_byte_taps *taps, float factor,
                    int64_t count, bool to_bytes, void *out);
} om_byte_kernels;

#endif
