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
    OM_ELEMENT_DIV,
    OM_ELEMENT_NEG,
    OM_ELEMENT_ABS,
    OM_ELEMENT_MAXIMUM,
    OM_ELEMENT_MINIMUM,
    OM_ELEMENT_GREATER,
    OM_ELEMENT_GREATER_EQUAL,
    OM_ELEMENT_WHERE,
    OM_ELEMENT_RELU6,
    OM_ELEMENT_SQRT,
    OM_ELEMENT_FLOOR,
    OM_ELEMENT_ROUND,
    OM_ELEMENT_RSQRT,
    OM_ELEMENT_HARD_SIGMOID,
    OM_ELEMENT_HARD_SWISH,
    OM_ELEMENT_EXP, /* From here on, each costs ten or more operations an element. */
    OM_ELEMENT_EXPM1,
    OM_ELEMENT_LOG,
    OM_ELEMENT_LOG1P,
    OM_ELEMENT_TANH,
    OM_ELEMENT_SIGMOID,
    OM_ELEMENT_ERF,
    OM_ELEMENTS,
} om_element;

enum { OM_AFFINE_INPUT, OM_AFFINE_CENTRE, OM_AFFINE_SCALE, OM_AFFINE_SHIFT };

extern const om_op om_op_broadcast, om_op_stop_gradient;
extern const om_op om_op_add, om_op_sub, om_op_mul, om_op_div, om_op_neg, om_op_scale_shift;
extern const om_op om_op_relu, om_op_gate, om_op_abs, om_op_maximum, om_op_minimum, om_op_greater,
    om_op_greater_equal, om_op_where;
extern const om_op om_op_floor, om_op_round;
extern const om_op om_op_relu6, om_op_hard_sigmoid, om_op_hard_swish;
extern const om_op om_op_sqrt, om_op_rsqrt, om_op_exp, om_op_expm1, om_op_log, om_op_log1p,
    om_op_tanh, om_op_sigmoid, om_op_erf;

/* The op that each om_activation stands for; NULL for none. A smooth one has only a name. */
extern const om_op *const om_activation_ops[OM_ACTIVATIONS];

/* The ops that are not public. */
om_value *om_scale_shift(om_context *ctx, om_value *x, om_value *centre, om_value *scale,
                         om_value *shift);
om_value *om_gate(om_context *ctx, om_value *x, om_value *y);
om_value *om_expm1(om_context *ctx, om_value *x);
om_value *om_log1p(om_context *ctx, om_value *x);

/* (x - centre) * scale as one op, so that a tape never holds the difference. */
om_value *om_scale_centred(om_context *ctx, om_value *x, om_value *centre, om_value *scale);

om_value *om_plus(om_context *ctx, om_value *x, double number);
om_value *om_times(om_context *ctx, om_value *x, double number);

/* Widens shape to what it and other broadcast to. Returns false if they do not. */
bool om_broadcast_with(om_shape *shape, const om_shape *other);

om_status om_elementwise_infer(const om_node *node, om_shape *shape);

/* The fields that every such op's descriptor has. */
#define OM_ELEMENTWISE(op_name, arity, code, formula)                                              \
    .name = (op_name), .required_inputs = (arity), .any_layout = OM_IN(arity) - 1,                 \
    .infer = om_elementwise_infer, .element = (code), .scalar = (formula)

/* The rule of an op that passes an input on as it is. */
om_rule om_pass_seed;

#endif
