#version 450
#extension GL_GOOGLE_include_directive : require
// Raises a generator's counter.
#include "common.glsl"
#include "wide.glsl"

INPUT(0, uvec4, generator);
OUTPUT(1, uvec4, next);

void main() {
    if (THREAD == 0) {
        next[0] = uvec4(generator[0].xy, wide_sum(generator[0].zw, uvec2(1, 0)));
    }
}
