/* Signal-to-noise ratios. */
#ifndef OM_TASKS_QUANTIZE_NOISE_H
#define OM_TASKS_QUANTIZE_NOISE_H

#include <math.h>
#include <stdint.h>

/* Sums of squares. */
typedef struct om_powers {
    double signal, noise;
} om_powers;

static inline double om_decibels(om_powers powers) {
    return powers.noise == 0 ? INFINITY : 10 * log10(powers.signal / powers.noise);
}

/* Adds one image's logits, less their mean unless there is only one. */
static inline void om_add_logits(om_powers *powers, const float *exact, const float *noisy,
                                 int64_t count) {
    double exact_mean = 0;
    double noisy_mean = 0;
    for (int64_t i = 0; count > 1 && i < count; i++) {
        exact_mean += exact[i] / (double)count;
        noisy_mean += noisy[i] / (double)count;
    }
    for (int64_t i = 0; i < count; i++) {
        double signal = exact[i] - exact_mean;
        double noise = noisy[i] - noisy_mean - signal;
        powers->signal += signal * signal;
        powers->noise += noise * noise;
    }
}

#endif
