/* Which values are likely to be zero in many places. */
#ifndef OM_BACKENDS_CPU_ZEROS_H
#define OM_BACKENDS_CPU_ZEROS_H

#include "graph/graph.h"

/* Whether a ReLU or its derivative made the value. Only speed depends on the answer. */
bool om_is_rectified(const om_value *value);

#endif
