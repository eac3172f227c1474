/* Ops on each element by itself. Their inputs broadcast. */
#ifndef OM_OPS_ELEMENTWISE_H
#define OM_OPS_ELEMENTWISE_H

#include "graph/graph.h"

enum { OM_MAX_ELEMENT_INPUTS = 4 };

/* om_op.element: what a loop does for the op. It depends on no attribute. */
typedef enum om_element {
    OM_ELEMENT_NONE,
    OM_ELEMENT_COPY, /* Broadcast and stop_gradient. */
    OM_ELEMENT_ADD,
    OM_ELEMENT_SUB,
    OM_ELEMENT_MUL,
    OM_ELEMENT_MUL_ADD, /* a * b + c. No op: loops make it of the two. */
    OM_ELEMENT_RELU,
    OM_ELEMENT_GATE,        /* y > 0 ? x : 0, for inputs x and y. */
    OM_ELEMENT_SCALE_SHIFT, /* (x - centre) * scale + shift */
    OM_ELEMENTS,
} om_element;

enum { OM_AFFINE_INPUT, OM_AFFINE_CENTRE, OM_AFFINE_SCALE, OM_AFFINE_SHIFT };

extern const om_op om_op_add, om_op_relu, om_op_scale_shift;

#endif
