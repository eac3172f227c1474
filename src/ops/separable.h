/* A depthwise convolution together with the convolution before it, the 1x1 after it, or both. Only
 * a pass makes it, so that the wide tensors between them need never be whole in memory.
 *
 * Where a block is cut, a stage can also stand alone: a stem, or a projection whose input is
 * multiplied by a gate [N, C, 1, 1]. The depthwise window is then one tap. */
#ifndef OM_OPS_SEPARABLE_H
#define OM_OPS_SEPARABLE_H

#include "ops/conv.h"

typedef enum om_stage { OM_EXPAND, OM_DEPTHWISE, OM_PROJECT, OM_STAGES } om_stage;

/* The residual is the projection's. Weights are constants, and a stage with no filter is absent.
 * Scale and bias are as in ops/conv.h. Only a stem takes an input that is not in the image layout.
 */
enum { OM_SEPARABLE_INPUT, OM_SEPARABLE_RESIDUAL, OM_SEPARABLE_GATE, OM_SEPARABLE_WEIGHTS };
typedef enum om_stage_part {
    OM_STAGE_FILTER,
    OM_STAGE_SCALE,
    OM_STAGE_BIAS,
    OM_STAGE_PARTS
} om_stage_part;

static inline int om_stage_input(om_stage stage, om_stage_part part) {
    return OM_SEPARABLE_WEIGHTS + (int)stage * OM_STAGE_PARTS + (int)part;
}

typedef struct om_separable_attrs {
    struct {
        om_window window;
        int64_t activation;              /* An om_activation. */
        int64_t height, width, channels; /* Of its result. */
    } stages[OM_STAGES];
} om_separable_attrs;

extern const om_op om_op_separable;

static inline bool om_has_stage(const om_node *node, om_stage stage) {
    return node->in[om_stage_input(stage, OM_STAGE_FILTER)] != NULL;
}

/* Whether it starts with a convolution that does more than mix each pixel's channels. */
bool om_separable_has_stem(const om_node *node);

#endif
