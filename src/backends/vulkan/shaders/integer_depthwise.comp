#version 450
#extension GL_GOOGLE_include_directive : require
// One filter a channel, which the geometry calls one group. A thread makes one block.
#include "common.glsl"
#include "geometry.glsl"

#include "integer_conv.glsl"

INPUT(1, uint, weights); // [taps, channels] bytes.

void main() {
    int block = thread_index();
    int quad = take(block, quads(OUTPUT_CHANNELS));
    if (block >= IMAGES * OUTPUTS_Y * quads(OUTPUTS_X)) {
        return;
    }
    ivec4 sums[4] = ivec4[4](ivec4(0), ivec4(0), ivec4(0), ivec4(0));
    for (int tap = 0; tap < TAPS_Y * TAPS_X; tap++) {
        uvec4 words = window_block(block, tap, quad);
        ivec4 factors = signed_bytes(weights[tap * quads(OUTPUT_CHANNELS) + quad]);
        FOR(i, 4) {
            sums[i] += signed_bytes(words[i] ^ 0x80808080u) * factors;
        }
    }
    FOR(i, 4) {
        finish(4 * block + i, quad, sums[i]);
    }
}
