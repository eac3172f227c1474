/* The choice of weights' scales, and their rounding. */
#ifndef OM_TASKS_QUANTIZE_WEIGHTS_H
#define OM_TASKS_QUANTIZE_WEIGHTS_H

#include "formats/int8/qnet.h"
#include "tasks/quantize/moments.h"

#include <ommat/quantize.h>

/* Gives rounded its own weights, scales and bias. input is that of the layer. */
om_status om_round_weights(const om_qlayer *exact, const om_moments *input,
                           const om_quantize_options *options, int threads, om_qlayer *rounded);

double om_weights_snr(const om_qlayer *exact, const om_qlayer *rounded);

/* Whether some input would take a sum of this int8 layer past 32 bits. */
bool om_could_overflow(const om_qlayer *rounded);

/* Whether a file may have them. */
bool om_weight_scales_fit(const om_qlayer *rounded);

#endif
