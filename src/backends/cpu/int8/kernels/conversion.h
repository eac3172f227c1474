/* Quantizing and dequantizing. Signed bytes are worked on as unsigned ones, 128 higher. */
#ifndef OM_BACKENDS_CPU_INT8_KERNELS_CONVERSION_H
#define OM_BACKENDS_CPU_INT8_KERNELS_CONVERSION_H

#include "backends/cpu/int8/kernels/runs.h"

typedef struct lane_code {
    fvec scale, low, high; /* The bounds are the quotient's. */
    ivec zero, flip;
} lane_code;

INLINE lane_code lane_code_from(fvec scale, ivec zero_bits, bool is_signed) {
    ivec flip = ivec_splat(is_signed ? 0x80 : 0);
    ivec zero = zero_bits ^ flip;
    return (lane_code){scale, ivec_to_floats(-zero), ivec_to_floats(UINT8_MAX - zero), zero, flip};
}

INLINE lane_code shared_lane_code(const om_byte_code *code) {
    return lane_code_from(fvec_splat(*code->scales), ivec_splat(code->zeros ? *code->zeros : 0),
                          code->is_signed);
}

INLINE lane_code own_lane_code(const om_byte_code *code, int64_t i, int64_t count) {
    return lane_code_from(fvec_load_some(code->scales + i, count),
                          code->zeros ? ivec_load_some_bytes(code->zeros + i, count) : (ivec){0},
                          code->is_signed);
}

INLINE ivec quantize_lanes(const lane_code *code, fvec x) {
    return (round_within(x / code->scale, code->low, code->high) + code->zero) ^ code->flip;
}

static void u8_quantize(const om_byte_code *code, const float *in, int64_t count, uint8_t *out) {
    const lane_code shared = shared_lane_code(code);
    const bool by_element = code->by_element;
    int64_t i = 0;
    for (; !by_element && i + VECTOR_BYTES <= count; i += VECTOR_BYTES) {
        ivec parts[4];
        UNROLL for (int64_t part = 0; part < 4; part++) {
            parts[part] = quantize_lanes(&shared, fvec_load(in + i + part * LANES));
        }
        bvec_store(out + i, ivec_pack(parts[0], parts[1], parts[2], parts[3]));
    }
    for (; i < count; i += LANES) {
        lane_code own = by_element ? own_lane_code(code, i, count - i) : shared;
        ivec_store_some_bytes(out + i, quantize_lanes(&own, fvec_load_some(in + i, count - i)),
                              count - i);
    }
}

INLINE fvec dequantize_lanes(const lane_code *code, ivec bits) {
    return ivec_to_floats((bits ^ code->flip) - code->zero) * code->scale;
}

static void u8_dequantize(const om_byte_code *code, const uint8_t *in, int64_t count, float *out) {
    const lane_code shared = shared_lane_code(code);
    const bool by_element = code->by_element;
    int64_t i = 0;
    for (; !by_element && i + LANES <= count; i += LANES) {
        fvec_store(out + i, dequantize_lanes(&shared, ivec_load_bytes(in + i)));
    }
    for (; i < count; i += LANES) {
        lane_code own = by_element ? own_lane_code(code, i, count - i) : shared;
        fvec_store_some(out + i, dequantize_lanes(&own, ivec_load_some_bytes(in + i, count - i)),
                        count - i);
    }
}

/* Each lane has a pixel's bytes. Under four channels, this writes on into the next two pixels. */
INLINE void store_pixels(uvec words, int64_t channels, bool is_three, uint8_t *out) {
#ifdef BYTE_SHUFFLE
    static const uint8_t by_threes[16] = {0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14};
    if (is_three) {
        bvec packed = bvec_shuffle((bvec)words, bvec_load_repeated(by_threes));
        UNROLL for (int64_t part = 0; part < LANES / 4; part++) {
            memcpy(out + part * 12, (const uint8_t *)&packed + part * 16, 16);
        }
        return;
    }
#else
    (void)is_three;
#endif
    UNROLL for (int lane = 0; lane < LANES; lane++) {
        memcpy(out + lane * channels, &(uint32_t){words[lane]}, sizeof(uint32_t));
    }
}

INLINE void quantize_few_planes(const lane_code *code, const float *in, int64_t plane_stride,
                                int planes, int64_t channels, int64_t pixels, uint8_t *out) {
    for (int64_t i = 0; i < pixels; i += LANES) {
        uvec words = {0};
        UNROLL for (int plane = 0; plane < planes; plane++) {
            fvec x = fvec_load_some(in + plane * plane_stride + i, pixels - i);
            words |= (uvec)quantize_lanes(code, x) << (8 * plane);
        }
        if (i + LANES + 2 <= pixels) {
            store_pixels(words, channels, planes == 3, out + i * channels);
            continue;
        }
        for (int64_t lane = 0; lane < om_min(LANES, pixels - i); lane++) {
            memcpy(out + (i + lane) * channels, &(uint32_t){words[lane]}, (size_t)planes);
        }
    }
}

static void u8_quantize_planes(const om_byte_code *code, const float *in, int64_t plane_stride,
                               int64_t channels, int64_t pixels, uint8_t *out) {
    const lane_code shared = shared_lane_code(code);
    if (channels == 2) {
        quantize_few_planes(&shared, in, plane_stride, 2, 2, pixels, out);
    } else if (channels == 3) {
        quantize_few_planes(&shared, in, plane_stride, 3, 3, pixels, out);
    } else {
        for (int64_t c = 0; c < channels; c = next_block(c, 4, channels)) {
            quantize_few_planes(&shared, in + c * plane_stride, plane_stride, 4, channels, pixels,
                                out + c);
        }
    }
}

#endif
