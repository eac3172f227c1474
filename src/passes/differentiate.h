/* What om_grad's callers share with it. */
#ifndef OM_PASSES_DIFFERENTIATE_H
#define OM_PASSES_DIFFERENTIATE_H

#include "graph/context.h"

/* A loss that the tape has not seen is nearly always a mistake, and would train nothing. */
om_status om_check_loss(const om_context *ctx, const om_tape *tape, const om_value *loss);

#endif
