#version 450
#extension GL_GOOGLE_include_directive : require
// One axis times a sparse matrix. The table has where each output's terms start, and then the terms:
// an input's number and its weight.
#include "common.glsl"

layout(push_constant) uniform arguments { int count, inputs, outputs, stride; };
INPUT(0, float, x);
INPUT(1, int, table);
OUTPUT(2, float, y);

void main() {
    int outer = thread_index();
    if (outer >= count) {
        return;
    }
    int inner = take(outer, stride);
    int place = take(outer, outputs);
    float sum = 0.0;
    for (int i = table[place]; i < table[place + 1]; i += 2) {
        sum += intBitsToFloat(table[i + 1]) * x[(outer * inputs + table[i]) * stride + inner];
    }
    y[thread_index()] = sum;
}
