/* Which layers stay in float. */
#ifndef OM_TASKS_QUANTIZE_FALLBACK_H
#define OM_TASKS_QUANTIZE_FALLBACK_H

#include "tasks/quantize/draft.h"

/* Finds the SNR of the logits on so many of the probes, if the layers are as choices say. */
typedef om_status om_measure_fn(void *user, const om_choice *choices, int32_t probes, double *snr);

/* For a draft whose layers are the whole network. It is the user. */
om_measure_fn om_measure_draft;

/* Of net's logits against the model's, on at most so many of the draft's probes. */
om_status om_measure_logits(const om_draft *draft, const om_qnet *net, int32_t probes, double *snr);

/* Gives a reason to those that the options name, and then to the noisiest, until the logits are
 * good enough. *snr is set to what they then have. options->min_snr is not NULL. */
om_status om_choose_float_layers(om_draft *draft, om_measure_fn *measure, void *user,
                                 const om_quantize_options *options, double *snr);

#endif
