#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

layout(push_constant) uniform arguments { int count; };
INPUT(0, uvec4, source);
OUTPUT(1, uvec4, result);

void main() {
    int index = thread_index();
    if (index < count) {
        result[index] = source[index];
    }
}
