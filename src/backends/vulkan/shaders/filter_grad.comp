#version 450
#extension GL_GOOGLE_include_directive : require
// The filter gradient as a product whose rows are filters, and whose depth is output pixels.
#include "common.glsl"
#include "floats.glsl"
#include "geometry.glsl"
#include "product.glsl"

#include "windows.glsl"

INPUT(1, float, seed_floats);
INPUT(1, vec4, seed_vectors);
OUTPUT(2, float, gradient);
OUTPUT(2, vec4, partial_results);
#define partials input_vectors

vec4 load_a(int group, int row, int pixel) {
    int at = pixel * OUTPUT_CHANNELS + group * GROUP_OUTPUTS + row;
    if (GROUP_OUTPUTS % 4 == 0) {
        return seed_vectors[at >> 2];
    }
    vec4 quad;
    FOR(i, 4) {
        quad[i] = row + i < ROWS ? seed_floats[at + i] : 0.0;
    }
    return quad;
}

vec4 load_b(int group, int pixel, int column) {
    return window_quad(group, pixel, column);
}

void store(int group, int row, int column, vec4 sum) {
    FOR(i, 4) {
        int tap = column + i;
        int channel = take(tap, GROUP_INPUTS);
        if (column + i < COLUMNS) {
            gradient[(group * ROWS + row) * COLUMNS + channel * TAPS_Y * TAPS_X + tap] = sum[i];
        }
    }
}

#include "tiles.glsl"
