/* Element types. */
#ifndef OM_CORE_DTYPE_H
#define OM_CORE_DTYPE_H

#include <ommat/tensor.h>

#include <string.h>

static inline bool om_dtype_is_byte(om_dtype dtype) {
    return dtype == OM_I8 || dtype == OM_U8;
}

static inline bool om_dtype_is_known(om_dtype dtype) {
    return dtype == OM_F32 || dtype == OM_F64 || dtype == OM_I64 || om_dtype_is_byte(dtype);
}

static inline bool om_dtype_is_float(om_dtype dtype) {
    return dtype == OM_F32 || dtype == OM_F64;
}

static inline size_t om_dtype_bytes(om_dtype dtype) {
    return om_dtype_is_byte(dtype) ? 1 : dtype == OM_F32 ? sizeof(float) : sizeof(double);
}

static inline const char *om_dtype_name(om_dtype dtype) {
    static const char *const names[] = {
        [OM_F32] = "f32", [OM_F64] = "f64", [OM_I64] = "i64", [OM_I8] = "i8", [OM_U8] = "u8"};
    return names[dtype];
}

/* The least of a byte type's 256 numbers. */
static inline int32_t om_lowest_byte(om_dtype dtype) {
    return dtype == OM_I8 ? INT8_MIN : 0;
}

/* Published files often leave their weights unaligned, and a copy would double a model's memory. So
 * a convolution's or a dense layer's weights are read through this. */
static inline float om_filter_at(const void *filter, int64_t index) {
    float value = 0;
    memcpy(&value, (const char *)filter + index * (int64_t)sizeof value, sizeof value);
    return value;
}

static inline double om_number_at(const void *data, om_dtype dtype, int64_t index) {
    return dtype == OM_F32   ? om_filter_at(data, index)
           : dtype == OM_F64 ? ((const double *)data)[index]
           : dtype == OM_I8  ? ((const int8_t *)data)[index]
           : dtype == OM_U8  ? ((const uint8_t *)data)[index]
                             : (double)((const int64_t *)data)[index];
}

/* An integer is rounded towards zero and saturates, and NaN becomes 0. */
static inline void om_set_number(void *data, om_dtype dtype, int64_t index, double number) {
    if (dtype == OM_F32) {
        ((float *)data)[index] = (float)number;
    } else if (dtype == OM_F64) {
        ((double *)data)[index] = number;
    } else if (om_dtype_is_byte(dtype)) {
        int32_t low = om_lowest_byte(dtype);
        int32_t high = low + UINT8_MAX;
        ((uint8_t *)data)[index] = (uint8_t)(number >= high  ? high
                                             : number >= low ? (int32_t)number
                                             : number < 0    ? low
                                                             : 0);
    } else {
        ((int64_t *)data)[index] = number >= 0x1p63    ? INT64_MAX
                                   : number >= -0x1p63 ? (int64_t)number
                                   : number < 0        ? INT64_MIN
                                                       : 0;
    }
}

#endif
