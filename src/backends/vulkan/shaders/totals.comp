#version 450
#extension GL_GOOGLE_include_directive : require
// Concludes a reduction from its parts, [parts, count], each of which is (value, spread, count).
#include "common.glsl"
#include "totals.glsl"

CONSTANT(1, KIND);
CONSTANT(2, ROWS);
layout(push_constant) uniform arguments { int count, parts; };
INPUT(0, vec4, partials);
OUTPUT(1, float, results);

void main() {
    int across = THREADS / ROWS;
    int row = THREAD;
    int index = group_index() * across + take(row, across);
    total own = empty_total(KIND);
    for (int part = row; index < count && part < parts; part += ROWS) {
        vec4 partial = partials[part * count + index];
        own = merged(KIND, own, total(partial.xxxx, partial.yyyy, partial.z));
    }
    own = merged_down(KIND, own, row, ROWS, across);
    if (row == 0 && index < count) {
        float sum = KIND == VARIANCE ? own.spread.x : own.value.x;
        bool divides = KIND == MEAN || KIND == VARIANCE;
        results[index] = !divides ? sum : own.count > 0.0 ? sum / own.count : NOT_A_NUMBER;
    }
}
