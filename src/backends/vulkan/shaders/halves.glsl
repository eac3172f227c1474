// Four f16 numbers in two words.

// To nearest, ties to even, beforehand: some devices pack toward zero, which would shrink every layer.
uvec2 to_halves(vec4 x) {
    uvec4 bits = floatBitsToUint(x);
    x = mix(uintBitsToFloat((bits + 0xfffu + (bits >> 13 & 1u)) & ~0x1fffu), x, isnan(x));
    return uvec2(packHalf2x16(x.xy), packHalf2x16(x.zw));
}

vec4 from_halves(uvec2 x) {
    return vec4(unpackHalf2x16(x.x), unpackHalf2x16(x.y));
}
