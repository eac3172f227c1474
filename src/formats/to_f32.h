/* Stored floating-point numbers to fp32. */
#ifndef OM_FORMATS_TO_F32_H
#define OM_FORMATS_TO_F32_H

#include <stddef.h>
#include <stdint.h>

/* Reads count little-endian numbers, at any alignment. */
typedef void om_to_f32_fn(const uint8_t *bytes, size_t count, float *out);

om_to_f32_fn om_f16_to_f32, om_bf16_to_f32, om_f32_to_f32, om_f64_to_f32;

#endif
