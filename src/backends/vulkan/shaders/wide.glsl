// 64-bit integers as (low, high), since a device need not have them.
uvec2 wide_sum(uvec2 a, uvec2 b) {
    uint carry;
    uint low = uaddCarry(a.x, b.x, carry);
    return uvec2(low, a.y + b.y + carry);
}

uvec2 wide_negation(uvec2 a) {
    return wide_sum(~a, uvec2(1, 0));
}

uvec2 wide_product(uvec2 a, uvec2 b) {
    uvec2 product;
    umulExtended(a.x, b.x, product.y, product.x);
    return product + uvec2(0, a.x * b.y + a.y * b.x);
}

// By 1 to 31 bits.
uvec2 wide_shift_right(uvec2 a, int bits) {
    return uvec2(a.x >> bits | a.y << (32 - bits), a.y >> bits);
}
