/* The step that calls a user's op, on any back end. */
#ifndef OM_RUNTIME_CUSTOM_STEP_H
#define OM_RUNTIME_CUSTOM_STEP_H

#include "graph/backend.h"

void om_prepare_custom(om_step *step);

#endif
