/* Reading an integer convolution's filter. */
#ifndef OM_BACKENDS_CPU_INT8_FILTER_H
#define OM_BACKENDS_CPU_INT8_FILTER_H

#include "backends/cpu/int8/conv_plan.h"

/* Sets what the plan knows of its weights, and each output channel's sum of them. */
om_status om_qconv_survey(om_qconv_plan *plan, const om_node *node, int32_t *weight_sums);

/* Fills weight_bytes, which are zeros, for the plan's algorithm. */
om_status om_qconv_pack(const om_qconv_plan *plan, const om_node *node, void *packed);

#endif
