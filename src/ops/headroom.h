/* Weights that leave room to sum in 16 bits. Plain AVX2 multiplies bytes fastest into 16-bit sums
 * of four products, and does so for a layer whose weights prove that no such sum can overflow. */
#ifndef OM_OPS_HEADROOM_H
#define OM_OPS_HEADROOM_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

/* One output channel's weights are taken by row, column and input channel, in runs of 8. Those at
 * 0, 1, 4 and 5 of a run share a sum, and so do the others. The positive weights of a sum may add
 * up to OM_HEADROOM, and so may the negative ones: 255 times that fits. */
enum { OM_HEADROOM_RUN = 8, OM_HEADROOM = 128 };

/* count is a multiple of the run. */
static inline bool om_has_headroom(const int8_t *weights, int64_t count) {
    int over = 0;
    for (const int8_t *run = weights; run < weights + count; run += OM_HEADROOM_RUN) {
        for (const int8_t *w = run; w < run + 4; w += 2) {
            int sum = w[0] + w[1] + w[4] + w[5];
            over |= abs(w[0]) + abs(w[1]) + abs(w[4]) + abs(w[5]) + abs(sum) > 2 * OM_HEADROOM;
        }
    }
    return !over;
}

/* Whether headroom is worth its coarser scales to a convolution or a dense layer. plain_3x3 means
 * 3 by 3 taps, with no stride or dilation; inputs is its number of channels.
 *
 * Grouped layers have other kernels. Plain 3x3 ones run by integer Winograd, in 16-bit words, if
 * they have channels enough to fill its vectors, and few enough for their sums to stay in its
 * range. This is a forecast of the CPU's choice: a wrong one costs only speed or noise. */
static inline bool om_gains_by_headroom(bool grouped, bool plain_3x3, int64_t inputs) {
    return !grouped && !(plain_3x3 && inputs >= 32 && inputs <= 256);
}

#endif
