/* The microkernels of pooling's derivatives and of resampling. */
#ifndef OM_BACKENDS_CPU_POOL_KERNELS_H
#define OM_BACKENDS_CPU_POOL_KERNELS_H

#include <stdbool.h>
#include <stdint.h>

struct om_taps;

typedef struct om_blend_term {
    int64_t offset;
    float weight;
} om_blend_term;

/* Pixel i of out is, or gains, factor times the sum of weight * in[offset] over terms starts[i] to
 * starts[i + 1] - 1. */
typedef struct om_blend {
    const int64_t *starts;
    const om_blend_term *terms;
    int64_t pixels, channels;
    bool adds;
    float *out;
} om_blend;

/* The first three take one window, which has at least one tap. */
typedef struct om_pool_kernels {
    /* out = seed at each channel's maximum of image. seed is the first tap of a window with the
     * same strides. The taps number less than 2^31, here and in scatter. */
    void (*pick)(const struct om_taps *image, const float *seed, float *out);
    /* Adds a pixel of seed to the window at out, at each channel's maximum of image. out has
     * image's strides, and holds only the rows of taps [first_row, end_row). */
    void (*scatter)(const struct om_taps *image, const float *seed, int64_t first_row,
                    int64_t end_row, float *out);
    /* Adds a pixel of seed, times share, to every tap of such a window. */
    void (*spread)(const struct om_taps *window, const float *seed, float share, int64_t rows,
                   float *out);

    void (*blend)(const om_blend *args, const float *in, float factor);
} om_pool_kernels;

#endif
