/* Ops along the channels of each pixel. Only a pass makes them, of several others. */
#ifndef OM_OPS_CHANNELS_H
#define OM_OPS_CHANNELS_H

#include "graph/graph.h"

/* Layer norm over axis 1, at rank 2 or 4, with constant parameters. Its attribute is epsilon, a
 * float. */
enum { OM_NORM_INPUT, OM_NORM_GAMMA, OM_NORM_BETA };
extern const om_op om_op_channel_norm;

/* A channel shuffle: channel c * parts + i of the result is channel starts[i] + c of input i. */
typedef struct om_interleave_attrs {
    int64_t parts, starts[OM_MAX_OP_INPUTS];
} om_interleave_attrs;

extern const om_op om_op_interleave;

#endif
