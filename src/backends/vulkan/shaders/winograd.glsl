// F(4x4, 3x3) at the points 0, +-sqrt(1/2), +-sqrt(2) and infinity, which enlarge rounding errors
// less than the usual ones. Transformed tiles are [tiles, 36, channels].
const float NEAR = 0.70710678, FAR = 1.41421356;

void transform_inputs(inout float d[6]) {
    float near_even = d[4] - 2.0 * d[2];
    float near_odd = NEAR * (d[3] - 2.0 * d[1]);
    float far_even = d[4] - 0.5 * d[2];
    float far_odd = FAR * (d[3] - 0.5 * d[1]);
    d = float[6](d[0] + d[4] - 2.5 * d[2], near_even + near_odd, near_even - near_odd,
                 far_even + far_odd, far_even - far_odd, d[1] + d[5] - 2.5 * d[3]);
}

vec4 transform_sums(float m[6]) {
    float near_even = m[1] + m[2];
    float near_odd = NEAR * (m[1] - m[2]);
    float far_even = m[3] + m[4];
    float far_odd = FAR * (m[3] - m[4]);
    return vec4(m[0] + near_even + far_even, near_odd + far_odd, 0.5 * near_even + 2.0 * far_even,
                0.5 * near_odd + 2.0 * far_odd + m[5]);
}

// What each tap adds to a slot.
vec3 tap_factors(int slot) {
    float point = (slot < 3 ? NEAR : FAR) * ((slot & 1) != 0 ? 1.0 : -1.0);
    return slot == 0 ? vec3(1, 0, 0)
           : slot == 5 ? vec3(0, 0, 1)
           : vec3(1, point, point * point) * (slot < 3 ? -1.0 / 1.5 : 1.0 / 6.0);
}
