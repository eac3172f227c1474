/* From a function's traced graph to a list of float layers. */
#ifndef OM_TASKS_QUANTIZE_LIFT_H
#define OM_TASKS_QUANTIZE_LIFT_H

#include "formats/int8/qnet.h"

#include <ommat/model.h>

/* function has one input, of this shape, and one output. Batch norms are folded into copies of the
 * weights. The caller frees net, even on failure. */
om_status om_lift(const om_function *function, const om_shape *input, om_qnet *net);

/* The same for a float classifier. */
om_status om_lift_model(const om_model *model, om_qnet *net);

#endif
