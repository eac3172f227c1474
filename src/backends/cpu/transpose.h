/* Turning a matrix of 32-bit words over. */
#ifndef OM_BACKENDS_CPU_TRANSPOSE_H
#define OM_BACKENDS_CPU_TRANSPOSE_H

#include <stdint.h>

/* Row r of to, which is length long, becomes column r of from. Every bit is kept. */
void om_transpose_rows(float *to, int64_t to_stride, const float *from, int64_t from_stride,
                       int64_t rows, int64_t length);

/* a[0], b[0], a[1], b[1] and so on, for count of each. */
void om_zip_rows(float *to, const float *a, const float *b, int64_t count);

#endif
