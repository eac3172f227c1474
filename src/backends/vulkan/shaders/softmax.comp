#version 450
#extension GL_GOOGLE_include_directive : require
// A group takes one row, whose elements are stride apart.
#include "common.glsl"
#include "totals.glsl"

layout(push_constant) uniform arguments { int rows, count, stride; };
INPUT(0, float, x);
OUTPUT(1, float, y);

shared float conclusion;

float over_group(int kind, total own) {
    own = merged_down(kind, own, THREAD, THREADS, 1);
    if (THREAD == 0) {
        conclusion = own.value.x;
    }
    barrier();
    return conclusion;
}

void main() {
    int outer = group_index();
    if (outer >= rows) {
        return;
    }
    int inner = take(outer, stride);
    int first = outer * count * stride + inner;
    total own = empty_total(MAX);
    for (int i = THREAD; i < count; i += THREADS) {
        own = merged(MAX, own, total(vec4(x[first + i * stride]), vec4(0), 1.0));
    }
    float largest = over_group(MAX, own);
    own = empty_total(SUM);
    for (int i = THREAD; i < count; i += THREADS) {
        own.value += exp(x[first + i * stride] - largest);
    }
    float sum = over_group(SUM, own);
    for (int i = THREAD; i < count; i += THREADS) {
        y[first + i * stride] = exp(x[first + i * stride] - largest) / sum;
    }
}
