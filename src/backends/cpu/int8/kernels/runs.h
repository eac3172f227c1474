/* Covering a run of any length with whole vectors. */
#ifndef OM_BACKENDS_CPU_INT8_KERNELS_RUNS_H
#define OM_BACKENDS_CPU_INT8_KERNELS_RUNS_H

#include "backends/cpu/int8/byte_kernels.h"
#include "backends/cpu/int8/kernels/common.h"

/* The start of each block of a run, which is followed by count. The last block overlaps the one
 * before, so only a run that is shorter than a block has a short one. */
INLINE int64_t next_block(int64_t start, int64_t block, int64_t count) {
    return start + block >= count ? count : om_min(start + block, count - block);
}

/* bytes is what is there to be read; the rest is zero. */
INLINE bvec bvec_load_some(const void *from, int64_t bytes) {
    if (bytes >= VECTOR_BYTES) {
        return bvec_load(from);
    }
    bvec some = {0};
    memcpy(&some, from, (size_t)bytes);
    return some;
}

INLINE void bvec_store_some(void *to, bvec value, int64_t bytes) {
    if (bytes >= VECTOR_BYTES) {
        bvec_store(to, value);
    } else {
        bvec some = value;
        memcpy(to, &some, (size_t)bytes);
    }
}

INLINE fvec fvec_load_some(const float *from, int64_t count) {
    return (fvec)bvec_load_some(from, count * (int64_t)sizeof(float));
}

INLINE void fvec_store_some(float *to, fvec value, int64_t count) {
    bvec_store_some(to, (bvec)value, count * (int64_t)sizeof(float));
}

INLINE ivec ivec_load_some_bytes(const uint8_t *from, int64_t count) {
    if (count >= LANES) {
        return ivec_load_bytes(from);
    }
    bvec some = bvec_load_some(from, count);
    return ivec_load_bytes((const uint8_t *)&some);
}

INLINE void ivec_store_some_bytes(uint8_t *to, ivec value, int64_t count) {
    if (count >= LANES) {
        ivec_store_bytes(to, value);
    } else {
        uint8_t some[LANES];
        ivec_store_bytes(some, value);
        memcpy(to, some, (size_t)count);
    }
}

#endif
