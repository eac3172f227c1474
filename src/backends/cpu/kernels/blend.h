/* One line of a resampling. Vectors run along channels. */
#ifndef OM_BACKENDS_CPU_KERNELS_BLEND_H
#define OM_BACKENDS_CPU_KERNELS_BLEND_H

#include "backends/cpu/kernels/common.h"

/* Minus zero starts a sum, since adding it changes nothing: a lone term keeps its bits. */
INLINE void blend_vector(const om_blend_term *term, const om_blend_term *end, const float *in,
                         vec factor, bool adds, float *out, int64_t count) {
    vec sum = vec_splat(term < end ? -0.0F : 0);
    for (; term < end; term++) {
        sum = vec_fma(vec_splat(term->weight), load_up_to(in + term->offset, count), sum);
    }
    sum *= factor;
    if (adds) {
        sum += load_up_to(out, count);
    }
    store_up_to(out, sum, count);
}

INLINE void blend_float(const om_blend_term *term, const om_blend_term *end, const float *in,
                        float factor, bool adds, float *out) {
    float sum = term < end ? -0.0F : 0;
    for (; term < end; term++) {
        sum += term->weight * in[term->offset];
    }
    *out = adds ? sum * factor + *out : sum * factor;
}

static void blend_line(const om_blend *given, const float *in, float factor) {
    om_blend args = *given; /* A copy, which the stores cannot alias. */
    for (int64_t i = 0; i < args.pixels; i++) {
        const om_blend_term *first = args.terms + args.starts[i];
        const om_blend_term *end = args.terms + args.starts[i + 1];
        float *out = args.out + i * args.channels;
        int64_t c = 0;
        for (; c + LANES <= args.channels; c += LANES) {
            blend_vector(first, end, in + c, vec_splat(factor), args.adds, out + c, LANES);
        }
        /* Masks cost more than a few floats. */
        if (args.channels - c > 3) {
            blend_vector(first, end, in + c, vec_splat(factor), args.adds, out + c,
                         args.channels - c);
            continue;
        }
        for (; c < args.channels; c++) {
            blend_float(first, end, in + c, factor, args.adds, out + c);
        }
    }
}

#endif
