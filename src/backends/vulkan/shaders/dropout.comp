#version 450
#extension GL_GOOGLE_include_directive : require
// ops/discrete.h defines the mask, and core/random.h the generator.
#include "common.glsl"
#include "wide.glsl"

// With one channel, the order in memory is row-major.
layout(push_constant) uniform arguments { uvec2 threshold; int count, channels, pixels; float scale; };
INPUT(0, float, x);
INPUT(1, uvec2, generator);
OUTPUT(2, float, y);

uvec2 random_bits(uvec2 key, uvec2 index) {
    uvec2 next = wide_sum(index, uvec2(1, 0));
    uvec2 bits = wide_sum(key, wide_product(next, uvec2(0x7f4a7c15u, 0x9e3779b9u)));
    bits = wide_product(bits ^ wide_shift_right(bits, 30), uvec2(0x1ce4e5b9u, 0xbf58476du));
    bits = wide_product(bits ^ wide_shift_right(bits, 27), uvec2(0x133111ebu, 0x94d049bbu));
    return bits ^ wide_shift_right(bits, 31);
}

void main() {
    int index = thread_index();
    if (index >= count) {
        return;
    }
    int n = index;
    int c = take(n, channels);
    int pixel = take(n, pixels);
    uvec2 key = random_bits(generator[0], generator[1]);
    uvec2 draw = random_bits(key, uvec2((n * channels + c) * pixels + pixel, 0));
    draw = wide_shift_right(draw, 11);
    bool keeps = draw.y > threshold.y || (draw.y == threshold.y && draw.x >= threshold.x);
    y[index] = keeps ? x[index] * scale : 0.0;
}
