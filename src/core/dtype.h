/* Element types. */
#ifndef OM_CORE_DTYPE_H
#define OM_CORE_DTYPE_H

#include <ommat/tensor.h>

#include <string.h>

static inline bool om_dtype_is_known(om_dtype dtype) {
    return dtype == OM_F32 || dtype == OM_F64 || dtype == OM_I64;
}

static inline bool om_dtype_is_float(om_dtype dtype) {
    return dtype == OM_F32 || dtype == OM_F64;
}

static inline size_t om_dtype_bytes(om_dtype dtype) {
    return dtype == OM_F32 ? sizeof(float) : sizeof(double);
}

static inline const char *om_dtype_name(om_dtype dtype) {
    return dtype == OM_F32 ? "f32" : dtype == OM_F64 ? "f64" : "i64";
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
                             : (double)((const int64_t *)data)[index];
}

/* An integer is rounded towards zero and saturates, and NaN becomes 0. */
static inline void om_set_number(void *data, om_dtype dtype, int64_t index, double number) {
    if (dtype == OM_F32) {
        ((float *)data)[index] = (float)number;
    } else if (dtype == OM_F64) {
        ((double *)data)[index] = number;
    } else {
        ((int64_t *)data)[index] = number >= 0x1p63    ? INT64_MAX
                                   : number >= -0x1p63 ? (int64_t)number
                                   : number < 0        ? INT64_MIN
                                                       : 0;
    }
}

#endif
