#version 450
#extension GL_GOOGLE_include_directive : require
// A thread transforms one channel of a tile.
#include "common.glsl"
#include "geometry.glsl"
#include "winograd.glsl"

INPUT(0, float, image);
OUTPUT(1, float, slots);

void main() {
    int tile = thread_index();
    int channel = take(tile, INPUT_CHANNELS);
    int n = tile;
    int left = 4 * take(n, quads(OUTPUTS_X)) + ORIGIN_X;
    int top = 4 * take(n, quads(OUTPUTS_Y)) + ORIGIN_Y;
    if (n >= IMAGES) {
        return;
    }
    float lines[6][6];
    FOR(y, 6) {
        FOR(x, 6) {
            int pixel = (n * INPUTS_Y + top + y) * INPUTS_X + left + x;
            bool inside = within(top + y, INPUTS_Y) && within(left + x, INPUTS_X);
            lines[y][x] = inside ? image[pixel * INPUT_CHANNELS + channel] : 0.0;
        }
        transform_inputs(lines[y]);
    }
    FOR(x, 6) {
        float column[6];
        FOR(y, 6) {
            column[y] = lines[y][x];
        }
        transform_inputs(column);
        FOR(y, 6) {
            slots[(tile * 36 + y * 6 + x) * INPUT_CHANNELS + channel] = column[y];
        }
    }
}
