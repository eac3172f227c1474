/* The layers that the options name, by glob or by module. */
#ifndef OM_TASKS_QUANTIZE_NAMES_H
#define OM_TASKS_QUANTIZE_NAMES_H

#include "formats/int8/qnet.h"

#include <ommat/quantize.h>

/* Whether a layer has a precision of its own. */
bool om_can_be_chosen(const om_qlayer *layer);

/* Fails if one of the options' globs matches no such layer. */
om_status om_check_globs(const om_qnet *net, const om_quantize_options *options);

bool om_is_forced_to_int8(const om_qlayer *layer, const om_quantize_options *options);
bool om_is_kept_in_float(const om_qlayer *layer, const om_quantize_options *options);

#endif
