// The 4W4C layout of bytes: [lines, columns / 4, channels / 4, 4 columns] words of 4 channels. What
// is past the last column or channel may hold anything.
int word_index(int line, int x, int quad, int width, int channels) {
    return ((line * quads(width) + (x >> 2)) * quads(channels) + quad) * 4 + (x & 3);
}

// The line, the column and the quad of channels of a word.
ivec3 word_place(int word, int width, int channels) {
    int lane = take(word, 4);
    int quad = take(word, quads(channels));
    int x = 4 * take(word, quads(width)) + lane;
    return ivec3(word, x, quad);
}

ivec4 unsigned_bytes(uint word) {
    return ivec4(uvec4(word, word >> 8, word >> 16, word >> 24) & 255u);
}

ivec4 signed_bytes(uint word) {
    return ivec4(word << 24, word << 16, word << 8, word) >> 24;
}

uint word_of(ivec4 bytes) {
    uvec4 low = uvec4(bytes) & 255u;
    return low.x | low.y << 8 | low.z << 16 | low.w << 24;
}

// om_round_to_byte.
uint rounded_word(vec4 t, int low, int high) {
    t = mix(clamp(t, float(low), float(high)), vec4(low), isnan(t));
    return word_of(ivec4(roundEven(t)));
}
