/* What om_grad's callers share with it. */
#ifndef OM_PASSES_DIFFERENTIATE_H
#define OM_PASSES_DIFFERENTIATE_H

#include "graph/context.h"

/* number, in like's shape and type. */
om_value *om_filled_like(om_context *ctx, const om_value *like, double number);

/* A loss that the tape has not seen is nearly always a mistake, and would train nothing. */
om_status om_check_loss(const om_context *ctx, const om_tape *tape, const om_value *loss);

#endif
