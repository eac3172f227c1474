/* Channels share one grid, so a small one has few steps. Where only ReLUs, sums and pooling lie
 * between the weights that make a channel and those that read it, the first can be scaled up and
 * the second down. */
#ifndef OM_TASKS_QUANTIZE_EQUALIZE_H
#define OM_TASKS_QUANTIZE_EQUALIZE_H

#include "formats/int8/qnet.h"
#include "tasks/quantize/samples.h"

#include <ommat/quantize.h>

/* Changes a float net's weights in place, and not what it computes, except that a ReLU6 then caps a
 * small channel above its peak, instead of at 6. *capped is set to whether any does. What the
 * layers that options keep in float read and write is left alone. */
om_status om_equalize(om_qnet *net, const om_sampling *sampling, const om_device_options *device,
                      const om_quantize_options *options, bool *capped);

#endif
