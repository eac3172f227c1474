#version 450
#extension GL_GOOGLE_include_directive : require
// Any op that only moves elements. A thread writes one word of the result, which is one element, four
// bytes, or half of a longer one.
#include "common.glsl"

CONSTANT(1, BYTES); // Whether elements are.
CONSTANT(2, KEEPS); // What has no source stays as it is, and is not filled.
layout(push_constant) uniform arguments { int count, rank; uint filling; };

// The result's axes, from the innermost. Place p comes from (p * times + plus) / over.
struct axis {
    int size, times, plus, over, source_size, source_stride;
};
INPUT(0, uint, source);
INPUT(1, axis, axes);
OUTPUT(2, uint, result);

// -1 if there is none.
int source_of(int index) {
    int from = 0;
    for (int i = 0; i < rank; i++) {
        axis a = axes[i];
        int place = take(index, a.size) * a.times + a.plus;
        if (place < 0 || (a.over > 1 && take(place, a.over) != 0) || place >= a.source_size) {
            return -1;
        }
        from += place * a.source_stride;
    }
    return from;
}

void main() {
    int index = thread_index();
    if (BYTES == 0 && index < count) {
        int from = source_of(index);
        if (from >= 0) {
            result[index] = source[from];
        } else if (KEEPS == 0) {
            result[index] = filling;
        }
    } else if (BYTES != 0 && index < quads(count)) {
        uint word = KEEPS != 0 ? result[index] : 0u;
        for (int i = 0; i < min(4, count - 4 * index); i++) {
            int from = source_of(4 * index + i);
            if (from >= 0) {
                word = bitfieldInsert(word, source[from >> 2] >> (8 * (from & 3)), 8 * i, 8);
            }
        }
        result[index] = word;
    }
}
