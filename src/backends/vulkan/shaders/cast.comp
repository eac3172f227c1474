#version 450
#extension GL_GOOGLE_include_directive : require
// From one type to another, as core/dtype.h defines it. A thread writes an element, or four bytes.
#include "common.glsl"
#include "wide.glsl"

const int F32 = 0, I64 = 1, I8 = 2, U8 = 3;
CONSTANT(1, FROM);
CONSTANT(2, TO);
layout(push_constant) uniform arguments { int count; };
INPUT(0, uint, source);
OUTPUT(1, uint, result);

float wide_to_float(uvec2 value) {
    bool negative = int(value.y) < 0;
    uvec2 size = negative ? wide_negation(value) : value;
    int excess = findMSB(size.y) + 1;
    uint top = excess == 0 ? size.x : excess == 32 ? size.y : wide_shift_right(size, excess).x;
    bool dropped = excess > 0 && size.x << (32 - excess) != 0u; // It breaks a tie in rounding.
    float magnitude = ldexp(float(top | uint(dropped)), excess);
    return negative ? -magnitude : magnitude;
}

uvec2 float_to_wide(float value) {
    float size = trunc(abs(value));
    if (!(size < 9223372036854775808.0)) {
        return isnan(value) ? uvec2(0) : value < 0.0 ? uvec2(0, 1u << 31) : uvec2(~0u, ~0u >> 1);
    }
    float high = trunc(size * (1.0 / 4294967296.0));
    uvec2 bits = uvec2(size - high * 4294967296.0, high);
    return value < 0.0 ? wide_negation(bits) : bits;
}

float number_at(int index) {
    if (FROM == F32) {
        return uintBitsToFloat(source[index]);
    }
    if (FROM == I64) {
        return wide_to_float(uvec2(source[2 * index], source[2 * index + 1]));
    }
    uint word = source[index >> 2];
    return FROM == I8 ? float(bitfieldExtract(int(word), 8 * (index & 3), 8))
                      : float(bitfieldExtract(word, 8 * (index & 3), 8));
}

void main() {
    int index = thread_index();
    if (index >= (TO >= I8 ? quads(count) : count)) {
        return;
    }
    if (TO == F32) {
        result[index] = floatBitsToUint(number_at(index));
    } else if (TO == I64) {
        uvec2 bits = float_to_wide(number_at(index));
        result[2 * index] = bits.x;
        result[2 * index + 1] = bits.y;
    } else {
        float low = TO == I8 ? -128.0 : 0.0;
        uint word = 0u;
        for (int i = 0; i < min(4, count - 4 * index); i++) {
            float number = number_at(4 * index + i);
            int byte = isnan(number) ? 0 : int(clamp(number, low, low + 255.0));
            word = bitfieldInsert(word, uint(byte), 8 * i, 8);
        }
        result[index] = word;
    }
}
