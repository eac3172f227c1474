#include "ops/channels.h"

const om_op om_op_channel_norm = {
    .name = "channel_norm",
    .required_inputs = 3,
    .any_layout = OM_IN(OM_NORM_INPUT),
    .attrs_size = sizeof(float),
};

const om_op om_op_interleave = {
    .name = "interleave",
    .required_inputs = 1,
    .any_layout = OM_ALL_INPUTS,
    .attrs_size = sizeof(om_interleave_attrs),
};
