#version 450
#extension GL_GOOGLE_include_directive : require
// A thread transforms one channel of a tile back.
#include "common.glsl"
#include "geometry.glsl"
#include "winograd.glsl"

#include "epilogue.glsl"

INPUT(0, float, slots);

void main() {
    int tile = thread_index();
    int channel = take(tile, OUTPUT_CHANNELS);
    int n = tile;
    int left = 4 * take(n, quads(OUTPUTS_X));
    int top = 4 * take(n, quads(OUTPUTS_Y));
    if (n >= IMAGES) {
        return;
    }
    vec4 columns[6];
    float line[6];
    FOR(x, 6) {
        FOR(y, 6) {
            line[y] = slots[(tile * 36 + y * 6 + x) * OUTPUT_CHANNELS + channel];
        }
        columns[x] = transform_sums(line);
    }
    FOR(y, 4) {
        FOR(x, 6) {
            line[x] = columns[x][y];
        }
        vec4 sums = transform_sums(line);
        FOR(x, 4) {
            if (top + y < OUTPUTS_Y && left + x < OUTPUTS_X) {
                finish_float((n * OUTPUTS_Y + top + y) * OUTPUTS_X + left + x, channel, sums[x]);
            }
        }
    }
}
