#version 450
#extension GL_GOOGLE_include_directive : require
// qmax_pool and qavg_pool of ops/integer.h, in blocks. A thread makes four channels of a pixel.
#include "common.glsl"
#include "blocks.glsl"
#include "window.glsl"

const int MAX = 0, AVERAGE = 1, AVERAGE_TO_FLOATS = 2;
CONSTANT(1, KIND);
INPUT(0, uint, image);
INPUT(1, float, factors);
OUTPUT(2, uint, result);

void main() {
    ivec3 at = word_place(thread_index(), pooled_size.y, channels);
    int n = at.x;
    ivec2 pooled = ivec2(take(n, pooled_size.x), at.y);
    if (n >= images || pooled.y >= pooled_size.y) {
        return;
    }
    ivec4 found = ivec4(0);
    for (int r = 0; r < taps.x; r++) {
        for (int s = 0; s < taps.y; s++) {
            ivec2 place = tap_place(pooled, r, s);
            if (inside(place, image_size)) {
                int line = n * image_size.x + place.x;
                uint word = image[word_index(line, place.y, at.z, image_size.y, channels)];
                found = KIND == MAX ? max(found, unsigned_bytes(word))
                                    : found + unsigned_bytes(word) - zero;
            }
        }
    }
    if (KIND == MAX) {
        result[thread_index()] = word_of(found);
        return;
    }
    precise vec4 t = vec4(found) * factors[pooled.x * pooled_size.y + pooled.y] + offset;
    if (KIND == AVERAGE) {
        result[thread_index()] = rounded_word(t, low, high);
        return;
    }
    for (int i = 0; i < min(4, channels - 4 * at.z); i++) {
        result[(at.x * pooled_size.y + at.y) * channels + 4 * at.z + i] = floatBitsToUint(t[i]);
    }
}
