/* The back end that the others are tested against: row-major, unfused, summed in double. */
#ifndef OM_BACKENDS_REFERENCE_REFERENCE_H
#define OM_BACKENDS_REFERENCE_REFERENCE_H

#include "graph/backend.h"

extern const om_backend om_reference_backend;

#endif
