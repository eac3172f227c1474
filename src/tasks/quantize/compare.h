/* How well two models agree. */
#ifndef OM_TASKS_QUANTIZE_COMPARE_H
#define OM_TASKS_QUANTIZE_COMPARE_H

#include "tasks/quantize/image_set.h"
#include "tasks/quantize/samples.h"

#include <ommat/quantize.h>

/* Fails unless the caller has set its size. */
om_status om_check_agreement(const om_agreement *agreement);

/* om_model_compare, where the first model is the sampling's, and other was calibrated on known. */
om_status om_compare(const om_sampling *sampling, const om_model *other, const om_image_set *known,
                     om_agreement *agreement);

#endif
