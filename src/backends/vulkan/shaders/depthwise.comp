#version 450
#extension GL_GOOGLE_include_directive : require
// One filter a channel, which the geometry calls one group. A thread makes four channels of a pixel.
#include "common.glsl"
#include "geometry.glsl"

#include "epilogue.glsl"
#include "windows.glsl"

INPUT(1, vec4, weights);

void main() {
    int pixel = thread_index();
    int quad = take(pixel, quads(GROUP_OUTPUTS));
    if (pixel >= IMAGES * OUTPUTS_Y * OUTPUTS_X) {
        return;
    }
    vec4 sum = vec4(0);
    for (int tap = 0; tap < TAPS_Y * TAPS_X; tap++) {
        vec4 inputs = window_quad(0, pixel, tap * GROUP_INPUTS + 4 * quad);
        sum += inputs * weights[tap * quads(GROUP_OUTPUTS) + quad];
    }
    finish(pixel, 0, 4 * quad, sum);
}
