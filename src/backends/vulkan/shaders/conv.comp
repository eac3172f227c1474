#version 450
#extension GL_GOOGLE_include_directive : require
// A convolution as a product whose rows are output pixels. Its weights come from pack_filter.comp.
#ifdef MATRICES
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#endif
#include "common.glsl"
#include "floats.glsl"
#include "geometry.glsl"
#include "halves.glsl"
#include "product.glsl"

#include "epilogue.glsl"
#include "windows.glsl"

CONSTANT(38, IN_F16);
INPUT(1, vec4, weights);
INPUT(1, uvec2, weight_halves);
#define partials input_vectors
#define partial_results result_vectors
#define A_ALONG_DEPTH

vec4 load_a(int group, int row, int k) {
    vec4 quad = window_quad(group, row, k);
#ifndef MATRICES
    quad = IN_F16 != 0 ? from_halves(to_halves(quad)) : quad;
#endif
    return quad;
}

int weight_index(int group, int k, int column) {
    return (group * DEPTH + k) * quads(COLUMNS) + (column >> 2);
}

uvec2 load_halves(int group, int k, int column) {
    return weight_halves[weight_index(group, k, column)];
}

vec4 load_b(int group, int k, int column) {
    return IN_F16 != 0 ? from_halves(load_halves(group, k, column))
                       : weights[weight_index(group, k, column)];
}

void store(int group, int row, int column, vec4 sum) {
    finish(row, group, column, sum);
}

#ifdef MATRICES
#include "matrices.glsl"
#else
#include "tiles.glsl"
#endif
