/* The dot products of both VNNI instruction sets, for a vector.h that has defined DOT. */
#ifndef OM_BACKENDS_CPU_INT8_VNNI_H
#define OM_BACKENDS_CPU_INT8_VNNI_H

INLINE void dot_words(ivec *sums, int vectors, const uint8_t *a, const int8_t *b) {
    ivec pair = splat_four_bytes(a);
    UNROLL for (int v = 0; v < vectors; v++) {
        DOT(vpdpwssd, sums[v], pair, ((const ivec *)b)[v]);
    }
}

INLINE void dot_bytes(ivec *sums, int vectors, const uint8_t *a, const int8_t *b) {
    ivec quad = splat_four_bytes(a);
    UNROLL for (int v = 0; v < vectors; v++) {
        DOT(vpdpbusd, sums[v], quad, ((const ivec *)b)[v]);
    }
}

#define QUADS

INLINE ivec dot_quads(ivec sum, ivec activations, ivec weights) {
    DOT(vpdpbusd, sum, activations, weights);
    return sum;
}

#endif
