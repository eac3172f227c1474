#include "formats/to_f32.h"

#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "stored numbers are read in place");

static uint32_t load_16(const uint8_t *bytes, size_t index) {
    uint16_t bits = 0;
    memcpy(&bits, bytes + index * sizeof bits, sizeof bits);
    return bits;
}

void om_f16_to_f32(const uint8_t *bytes, size_t count, float *out) {
    enum { SIGN = 0x8000, SMALLEST_NORMAL = 0x400, INFINITE = 0x7c00, REBIAS = (127 - 15) << 23 };
    for (size_t i = 0; i < count; i++) {
        uint32_t half = load_16(bytes, i);
        int32_t magnitude = (int32_t)(half & (SIGN - 1));
        /* Masks in place of branches let the loop vectorize. No step meets an fp32 denormal, so
         * the caller's floating-point mode does not matter. */
        uint32_t is_special = -(uint32_t)(magnitude >= INFINITE);
        uint32_t is_small = -(uint32_t)(magnitude < SMALLEST_NORMAL);
        uint32_t normal = ((uint32_t)magnitude << 13) + REBIAS + (is_special & REBIAS);
        float scaled = (float)magnitude * 0x1p-24F;
        uint32_t small = 0;
        memcpy(&small, &scaled, sizeof small);
        uint32_t bits = (half & SIGN) << 16 | (small & is_small) | (normal & ~is_small);
        memcpy(&out[i], &bits, sizeof bits);
    }
}

void om_bf16_to_f32(const uint8_t *bytes, size_t count, float *out) {
    for (size_t i = 0; i < count; i++) {
        uint32_t bits = load_16(bytes, i) << 16;
        memcpy(&out[i], &bits, sizeof bits);
    }
}

void om_f32_to_f32(const uint8_t *bytes, size_t count, float *out) {
    memcpy(out, bytes, count * sizeof *out);
}

void om_f64_to_f32(const uint8_t *bytes, size_t count, float *out) {
    for (size_t i = 0; i < count; i++) {
        double value = 0;
        memcpy(&value, bytes + i * sizeof value, sizeof value);
        out[i] = (float)value;
    }
}
