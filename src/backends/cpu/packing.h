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

/* count of a constant filter's results, from column on, as [taps, channels, width]. scale may be
 * NULL. The columns past count are left as they are. */
void om_pack_columns(const om_cpu_kernels *kernels, const om_value *stored, const om_value *scale,
                     int64_t column, int64_t count, int64_t width, float *panel);

/* Otherwise the model would be in memory twice, packed and as stored. */
static inline void om_packing_done(const om_value *stored) {
    if (stored->tensor->mapping) {
        om_mapping_evict(stored->tensor->mapping);
    }
}

#endif
