/* The op behind om_assign. */
#ifndef OM_OPS_IDENTITY_H
#define OM_OPS_IDENTITY_H

#include "graph/graph.h"

/* A value of any type under a new name, which no tape follows. Compiling removes it. */
extern const om_op om_op_identity;

#endif
