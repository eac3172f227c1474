/* The steps along each pixel's channels. */
#ifndef OM_BACKENDS_CPU_CHANNELS_H
#define OM_BACKENDS_CPU_CHANNELS_H

#include "backends/cpu/steps.h"

/* Such a concat can be a step by pixels too, which writes each part of its result just once. */
bool om_joins_channels(const om_node *concat);

om_status om_prepare_by_pixels(const om_cpu_settings *settings, om_step *step);

#endif
