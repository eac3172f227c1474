/* Which layers stay in float. */
#ifndef OM_TASKS_QUANTIZE_FALLBACK_H
#define OM_TASKS_QUANTIZE_FALLBACK_H

#include "tasks/quantize/draft.h"

/* Of net's logits against the model's, on at most so many of the draft's probes. */
om_status om_measure_logits(const om_draft *draft, const om_qnet *net, int32_t probes, double *snr);

/* Gives a reason to those that the options name, and then to the noisiest, until the logits are
 * good enough. *snr is set to what they then have. options->min_snr is not NULL. */
om_status om_choose_float_layers(om_draft *draft, const om_quantize_options *options, double *snr);

#endif
