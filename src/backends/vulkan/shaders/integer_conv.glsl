// What the integer convolutions share: reading blocks, and the steps of ops/integer.h after the sum.
// A row is a column of a block, so some are past the end of their line.
#include "blocks.glsl"

CONSTANT(34, INPUT_ZERO);
CONSTANT(35, HAS_RESIDUAL);
CONSTANT(36, TO_FLOATS);
CONSTANT(37, LOW);
CONSTANT(38, HIGH);
layout(constant_id = 39) const float RESIDUAL_SCALE = 0.0;
layout(constant_id = 40) const float SWISH_SCALE = 0.0;
layout(constant_id = 41) const float SWISH_OFFSET = 0.0;

// Sums are of activations less 128, and start makes them less the zero point.
struct channel_quad {
    ivec4 start;
    vec4 scale, offset;
};
INPUT(0, uint, input_words);
INPUT(0, uvec4, input_blocks);
INPUT(2, channel_quad, channel_quads);
INPUT(3, uint, residual);
OUTPUT(4, uint, result);

// What one tap of a block of outputs reads, in one quad of channels.
uvec4 window_block(int block, int tap, int quad) {
    if (reads_rows()) {
        return input_blocks[block * quads(INPUT_CHANNELS) + quad];
    }
    int left = 4 * take(block, quads(OUTPUTS_X)) * STRIDE_X + take(tap, TAPS_X) * DILATION_X;
    int y = take(block, OUTPUTS_Y) * STRIDE_Y + tap * DILATION_Y + ORIGIN_Y;
    uvec4 words = uvec4(uint(INPUT_ZERO) * 0x01010101u);
    FOR(i, 4) {
        int x = left + i * STRIDE_X + ORIGIN_X;
        if (within(y, INPUTS_Y) && within(x, INPUTS_X)) {
            words[i] = input_words[word_index(block * INPUTS_Y + y, x, quad, INPUTS_X, INPUT_CHANNELS)];
        }
    }
    return words;
}

void finish(int row, int quad, ivec4 sum) {
    channel_quad own = channel_quads[quad];
    int word = ((row >> 2) * quads(OUTPUT_CHANNELS) + quad) * 4 + (row & 3);
    precise vec4 t = vec4(sum + own.start) * own.scale + own.offset;
    if (HAS_RESIDUAL != 0) {
        t = t + vec4(unsigned_bytes(residual[word])) * RESIDUAL_SCALE;
    }
    if (SWISH_SCALE != 0.0) {
        t = t * min(max(t + 3.0, 0.0), 6.0) * SWISH_SCALE + SWISH_OFFSET;
    }
    if (TO_FLOATS == 0) {
        result[word] = rounded_word(t, LOW, HIGH);
        return;
    }
    // The last addition turns -0 into 0, but a driver may drop an addition of 0.
    uvec4 bits = floatBitsToUint(t);
    bits *= uvec4(notEqual(bits, uvec4(0x80000000u)));
    int x = take(row, 4 * quads(OUTPUTS_X));
    for (int i = 0; x < OUTPUTS_X && i < min(4, OUTPUT_CHANNELS - 4 * quad); i++) {
        result[(row * OUTPUTS_X + x) * OUTPUT_CHANNELS + 4 * quad + i] = bits[i];
    }
}
