#version 450
#extension GL_GOOGLE_include_directive : require
// Blocks into bytes, or dequantized into floats. A thread writes a word.
#include "common.glsl"
#include "blocks.glsl"
#include "plain.glsl"

int byte_at(int index) {
    int c = channels_last != 0 ? take(index, channels) : 0;
    int x = take(index, width);
    int y = take(index, height);
    c = channels_last != 0 ? c : take(index, channels);
    return byte_in(source[word_index(index * height + y, x, c >> 2, width, channels)], c);
}

void main() {
    int count = images * channels * height * width;
    int index = thread_index();
    if (CONVERTS != 0 && index < count) {
        int which = scale_index(index);
        result[index] = floatBitsToUint(float(byte_at(index) - zero_at(which)) * scales[which]);
    } else if (CONVERTS == 0 && index < quads(count)) {
        ivec4 bytes;
        FOR(i, 4) {
            bytes[i] = byte_at(min(4 * index + i, count - 1));
        }
        result[index] = word_of(bytes);
    }
}
