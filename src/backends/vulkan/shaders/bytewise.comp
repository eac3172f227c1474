#version 450
#extension GL_GOOGLE_include_directive : require
// qadd, qmul and qtable of ops/integer.h, in blocks. A thread writes a word.
#include "common.glsl"
#include "blocks.glsl"

const int ADD = 0, MULTIPLY = 1, LOOK_UP = 2;
CONSTANT(1, KIND);
CONSTANT(2, BY_CHANNEL); // The second input has one pixel an image.
layout(push_constant) uniform arguments {
    float a_scale, b_scale, offset;
    int a_zero, b_zero, low, high;
    int count, channels, height, width;
};
INPUT(0, uint, first);
INPUT(1, uint, second); // Or the table.
OUTPUT(2, uint, result);

void main() {
    int index = thread_index();
    if (index >= count) {
        return;
    }
    ivec4 a = unsigned_bytes(first[index]);
    if (KIND == LOOK_UP) {
        FOR(i, 4) {
            a[i] = int(second[a[i] >> 2] >> (8 * (a[i] & 3)));
        }
        result[index] = word_of(a);
        return;
    }
    ivec3 place = word_place(index, width, channels);
    int other = BY_CHANNEL != 0 ? word_index(place.x / height, 0, place.z, 1, channels) : index;
    ivec4 b = unsigned_bytes(second[other]);
    precise vec4 t = KIND == ADD ? vec4(a) * a_scale + offset + vec4(b) * b_scale
                                 : vec4((a - a_zero) * (b - b_zero)) * a_scale + offset;
    result[index] = rounded_word(t, low, high);
}
