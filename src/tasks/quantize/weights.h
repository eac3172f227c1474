/* The choice of weights' scales, and their rounding. */
#ifndef OM_TASKS_QUANTIZE_WEIGHTS_H
#define OM_TASKS_QUANTIZE_WEIGHTS_H

#include "formats/int8/qnet.h"

/* Gives rounded its own weights, scales and bias. Unless means, those of the input's channels, is
 * NULL, the bias makes up for the mean error. */
om_status om_round_weights(const om_qlayer *exact, const double *means, int threads,
                           om_qlayer *rounded);

double om_weights_snr(const om_qlayer *exact, const om_qlayer *rounded);

/* Whether some input would take a sum of this int8 layer past 32 bits. */
bool om_could_overflow(const om_qlayer *rounded);

#endif
