/* The step of a resampling or of its transpose. */
#ifndef OM_BACKENDS_CPU_RESAMPLE_H
#define OM_BACKENDS_CPU_RESAMPLE_H

#include "backends/cpu/steps.h"

om_status om_prepare_resample(const om_cpu_settings *settings, om_step *step);

#endif
