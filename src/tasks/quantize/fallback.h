/* Which layers stay in float. */
#ifndef OM_TASKS_QUANTIZE_FALLBACK_H
#define OM_TASKS_QUANTIZE_FALLBACK_H

#include "tasks/quantize/draft.h"

/* Fails if one of the options' globs matches no layer. */
om_status om_check_globs(const om_qnet *net, const om_quantize_options *options);

/* Gives a reason to those that the options name, and then to the noisiest, until the logits are
 * good enough. *met is set to whether they are. */
om_status om_choose_float_layers(om_draft *draft, const om_quantize_options *options, bool *met);

#endif
