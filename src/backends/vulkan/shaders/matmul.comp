#version 450
#extension GL_GOOGLE_include_directive : require
// Batches of matrices, with any strides. Batches that are summed lengthen the depth.
#include "common.glsl"
#include "floats.glsl"
#include "product.glsl"

CONSTANT(12, MATRIX_DEPTH);
CONSTANT(13, A_ROW_STRIDE);
CONSTANT(14, A_DEPTH_STRIDE);
CONSTANT(15, B_DEPTH_STRIDE);
CONSTANT(16, B_COLUMN_STRIDE);
INPUT(0, float, a_floats);
INPUT(0, vec4, partials);
INPUT(1, float, b_floats);
INPUT(2, ivec2, starts); // Of the two matrices of each batch's each term.
OUTPUT(3, float, result);
OUTPUT(3, vec4, partial_results);

// Leaves in k the depth within the matrices.
ivec2 starts_at(int batch, inout int k) {
    int term = k;
    k = take(term, max(1, MATRIX_DEPTH));
    return starts[batch * (DEPTH / max(1, MATRIX_DEPTH)) + term];
}

vec4 load_a(int batch, int row, int k) {
    int first = starts_at(batch, k).x;
    vec4 quad;
    FOR(i, 4) {
        quad[i] = row + i < ROWS ? a_floats[first + (row + i) * A_ROW_STRIDE + k * A_DEPTH_STRIDE]
                                 : 0.0;
    }
    return quad;
}

vec4 load_b(int batch, int k, int column) {
    int first = starts_at(batch, k).y;
    first += k * B_DEPTH_STRIDE;
    vec4 quad;
    FOR(i, 4) {
        quad[i] = column + i < COLUMNS ? b_floats[first + (column + i) * B_COLUMN_STRIDE] : 0.0;
    }
    return quad;
}

void store(int batch, int row, int column, vec4 sum) {
    for (int i = 0; i < min(4, COLUMNS - column); i++) {
        result[(batch * ROWS + row) * COLUMNS + column + i] = sum[i];
    }
}

#include "tiles.glsl"
