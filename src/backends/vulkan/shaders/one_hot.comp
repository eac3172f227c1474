#version 450
#extension GL_GOOGLE_include_directive : require
// The host checks the labels after the run, before it takes any result.
#include "common.glsl"

layout(push_constant) uniform arguments { int count, classes; };
INPUT(0, uvec2, labels);
OUTPUT(1, float, rows);

void main() {
    int row = thread_index();
    if (row < count) {
        int column = take(row, classes);
        rows[thread_index()] = float(labels[row] == uvec2(column, 0));
    }
}
