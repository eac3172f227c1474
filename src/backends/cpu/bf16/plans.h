/* Convolutions and their gradients in bf16, as rivals to the f32 algorithms. Each function
 * completes a plan whose sizes and f32 algorithm are set, or returns false if the settings or the
 * node rule bf16 out.
 */
#ifndef OM_BACKENDS_CPU_BF16_PLANS_H
#define OM_BACKENDS_CPU_BF16_PLANS_H

#include "backends/cpu/bf16/kernels.h"
#include "backends/cpu/filter_grad.h"
#include "ops/bf16.h"

bool om_plan_bf16(om_conv_plan *plan, const om_node *node, const om_cpu_settings *settings);
bool om_filter_plan_bf16(om_filter_plan *plan, const om_node *node,
                         const om_cpu_settings *settings);

/* Makes a strip from a panel [depth, panel] of unscaled weights: the filter's pairs of rows, then a
 * row of scales if the product is scaled, and then the same for a side filter. Each of the two
 * scales, which start at the panel's first column, may be NULL. */
void om_bf16_pack_strip(const om_conv_plan *plan, const float *stored, const float *const *scales,
                        int64_t columns, float *strip);

#endif
