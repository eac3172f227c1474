#version 450
#extension GL_GOOGLE_include_directive : require
// Bytes into blocks, or floats quantized on their way. A thread writes a word.
#include "common.glsl"
#include "blocks.glsl"
#include "plain.glsl"

// a / b, correctly rounded, for normal numbers. A device's own may be 2.5 units off.
float exact_quotient(float a, float b) {
    int a_exponent, b_exponent;
    uint rest = uint(ldexp(frexp(abs(a), a_exponent), 24));
    uint divisor = uint(ldexp(frexp(abs(b), b_exponent), 24));
    int bits = rest < divisor ? 26 : 25;
    uint digits = 0u;
    for (int i = 0; i < bits; i++) {
        digits = 2u * digits + uint(rest >= divisor);
        rest = 2u * (rest >= divisor ? rest - divisor : rest);
    }
    // No quotient of two floats lies exactly between two others.
    float size = ldexp(float((digits + 1u) >> 1), a_exponent - b_exponent - bits + 2);
    return (a < 0.0) != (b < 0.0) ? -size : size;
}

int quantized(int index) {
    float x = uintBitsToFloat(source[index]);
    int which = scale_index(index);
    float quotient = x / scales[which];
    if (abs(quotient) < 512.0 && abs(fract(quotient) - 0.5) < 1e-3) {
        quotient = exact_quotient(x, scales[which]);
    }
    float low = IS_SIGNED != 0 ? -128.0 : 0.0;
    return int(isnan(quotient) ? low : clamp(roundEven(quotient) + float(zero_at(which)), low, low + 255.0));
}

void main() {
    ivec3 place = word_place(thread_index(), width, channels);
    int n = place.x;
    int y = take(n, height);
    if (n >= images) {
        return;
    }
    ivec4 bytes = ivec4(0);
    FOR(i, 4) {
        int c = 4 * place.z + i;
        int index = channels_last != 0 ? (place.x * width + place.y) * channels + c
                                       : ((n * channels + c) * height + y) * width + place.y;
        if (c < channels && place.y < width) {
            bytes[i] = CONVERTS != 0 ? quantized(index) : byte_in(source[index >> 2], index);
        }
    }
    result[thread_index()] = word_of(bytes);
}
