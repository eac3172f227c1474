#version 450
#extension GL_GOOGLE_include_directive : require
// A filter as [groups, taps, inputs, outputs], or Winograd's [36, inputs, outputs]. The outputs are
// padded to fours, of which a thread writes one.
#include "common.glsl"
#include "halves.glsl"
#include "winograd.glsl"

CONSTANT(1, IN_F16);
CONSTANT(2, WINOGRAD);
layout(push_constant) uniform arguments {
    int groups, taps_y, taps_x, inputs, outputs;
    int first, group_stride, y_stride, x_stride, input_stride, output_stride;
};
INPUT(0, float, stored);
OUTPUT(1, vec4, packed_floats);
OUTPUT(1, uvec2, packed_halves);

float weight(int at, int y, int x) {
    if (WINOGRAD == 0) {
        return stored[at + y * y_stride + x * x_stride];
    }
    vec3 rows;
    FOR(r, 3) {
        int row = at + r * y_stride;
        rows[r] = dot(tap_factors(x),
                      vec3(stored[row], stored[row + x_stride], stored[row + 2 * x_stride]));
    }
    return dot(tap_factors(y), rows);
}

void main() {
    int group = thread_index();
    int column = 4 * take(group, quads(outputs));
    int channel = take(group, inputs);
    int x = take(group, taps_x);
    int y = take(group, taps_y);
    if (group >= groups) {
        return;
    }
    int at = first + group * group_stride + channel * input_stride + column * output_stride;
    vec4 quad;
    FOR(i, 4) {
        quad[i] = column + i < outputs ? weight(at + i * output_stride, y, x) : 0.0;
    }
    if (IN_F16 != 0) {
        packed_halves[thread_index()] = to_halves(quad);
    } else {
        packed_floats[thread_index()] = quad;
    }
}
