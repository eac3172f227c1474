/* From a filter as stored, [K, C / groups, R, S] in either layout, to the form that a plan
 * multiplies by. */
#ifndef OM_BACKENDS_CPU_PACKING_H
#define OM_BACKENDS_CPU_PACKING_H

#include "backends/cpu/conv_plan.h"

size_t om_packing_scratch_bytes(const om_conv_plan *plan);

/* in holds the node's inputs, of which this reads the filters and their scales. */
void om_pack_weights(const om_conv_plan *plan, const om_node *node, const float *const *in,
                     float *packed, void *scratch);

/* For a task that packs: the filter as [taps, channels, panel], from this column on. */
void om_pack_panel(const om_conv_call *call, int64_t column, float *panel);

#endif
