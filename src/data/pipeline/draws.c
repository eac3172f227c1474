#include "data/pipeline/draws.h"

#include <math.h>

static uint64_t draw_bits(om_draws *draws) {
    return om_random_bits(draws->key, draws->count++);
}

int64_t om_draw_below(om_draws *draws, int64_t count) {
    return (int64_t)(draw_bits(draws) % (uint64_t)count);
}

double om_draw_uniform(om_draws *draws, double low, double high) {
    return low + (high - low) * ((double)(draw_bits(draws) >> 11) * 0x1p-53);
}

static double draw_log_uniform(om_draws *draws) {
    return log(1 - om_draw_uniform(draws, 0, 1));
}

double om_draw_normal(om_draws *draws) {
    double radius = sqrt(-2 * draw_log_uniform(draws));
    return radius * cos(om_draw_uniform(draws, 0, 2 * M_PI));
}

/* Marsaglia and Tsang's method for a shape of alpha + 1, brought down to alpha by a power of a
 * uniform number. That power underflows for a small alpha, hence the logarithm. */
static double draw_log_gamma(om_draws *draws, double alpha) {
    double d = alpha + 2.0 / 3;
    for (;;) {
        double x = om_draw_normal(draws);
        double v = pow(1 + x / sqrt(9 * d), 3);
        if (v > 0 && draw_log_uniform(draws) < x * x / 2 + d * (1 - v + log(v))) {
            return log(d * v) + draw_log_uniform(draws) / alpha;
        }
    }
}

double om_draw_beta(om_draws *draws, double alpha) {
    double own = draw_log_gamma(draws, alpha);
    return 1 / (1 + exp(draw_log_gamma(draws, alpha) - own));
}
