#version 450
#extension GL_GOOGLE_include_directive : require
// Take, or its transpose. The host checks the indices after the run, before it takes any result.
#include "common.glsl"

CONSTANT(1, ADDS);
layout(push_constant) uniform arguments { int count, places, picks, stride; };
INPUT(0, float, x);
INPUT(1, ivec2, indices);
OUTPUT(2, float, y);

int place_of(int pick) {
    int index = indices[pick].x;
    return index < 0 ? index + places : index;
}

void main() {
    int outer = thread_index();
    if (outer >= count) {
        return;
    }
    int inner = take(outer, stride);
    float result = 0.0;
    if (ADDS != 0) {
        int place = take(outer, places);
        for (int pick = 0; pick < picks; pick++) {
            if (place_of(pick) == place) {
                result += x[(outer * picks + pick) * stride + inner];
            }
        }
    } else {
        int place = place_of(take(outer, picks));
        if (within(place, places)) {
            result = x[(outer * places + place) * stride + inner];
        }
    }
    y[thread_index()] = result;
}
