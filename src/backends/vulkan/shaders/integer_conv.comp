#version 450
#extension GL_GOOGLE_include_directive : require
// An integer convolution as a product whose depth counts words. Groups have whole quads of channels,
// unless there is just one.
#ifdef DOT_PRODUCT
#extension GL_EXT_spirv_intrinsics : require
#endif
#include "common.glsl"
#include "geometry.glsl"
#include "product.glsl"

#include "integer_conv.glsl"

#define QUAD uvec4
#define SUM ivec4
#define A_IN_BLOCKS
INPUT(0, ivec4, partials);
INPUT(1, uvec4, weights); // [groups, depth, columns] words.
OUTPUT(4, ivec4, partial_results);

// Activations are made signed, since not every device is quick at mixing the two kinds.
#ifdef DOT_PRODUCT
// OpSDot, with the capabilities DotProduct and DotProductInput4x8BitPacked.
spirv_instruction(extensions = ["SPV_KHR_integer_dot_product"], capabilities = [6019, 6018], id = 4450)
int packed_dot(uint a, uint b, spirv_literal int format);

int dot_bytes(uint a, uint b) {
    return packed_dot(a, b, 0);
}
#else
int dot_bytes(uint a, uint b) {
    ivec4 products = signed_bytes(a) * signed_bytes(b);
    return products.x + products.y + products.z + products.w;
}
#endif

ivec4 multiply_add(uint a, uvec4 b, ivec4 sum) {
    return sum + ivec4(dot_bytes(b.x, a), dot_bytes(b.y, a), dot_bytes(b.z, a), dot_bytes(b.w, a));
}

uvec4 load_a(int group, int row, int k) {
    int quad = group * quads(GROUP_INPUTS) + take(k, max(1, quads(GROUP_INPUTS)));
    return window_block(row >> 2, k, quad) ^ 0x80808080u;
}

uvec4 load_b(int group, int k, int column) {
    return weights[(group * DEPTH + k) * quads(COLUMNS) + (column >> 2)];
}

void store(int group, int row, int column, ivec4 sum) {
    finish(row, group * quads(COLUMNS) + (column >> 2), sum);
}

#include "tiles.glsl"
