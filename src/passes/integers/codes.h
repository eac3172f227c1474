/* Reading what the quantize and dequantize nodes around an op say of its bytes. */
#ifndef OM_PASSES_INTEGERS_CODES_H
#define OM_PASSES_INTEGERS_CODES_H

#include "ops/quantization.h"

/* The node behind value, if it is of this op. */
static inline om_node *om_made_by(const om_value *value, const om_op *op) {
    return value->producer && value->producer->op == op ? value->producer : NULL;
}

/* A node of another op on one input, under model's name. */
static inline om_node om_node_like(const om_node *model, const om_op *op, om_value *input,
                                   const void *attrs) {
    om_node node = {.op = op, .in = {input}, .attrs = attrs, .sweep = model->sweep};
    memcpy(node.name, model->name, sizeof node.name);
    return node;
}

/* Whether a quantize's or a dequantize's scale and zero point are constants. */
bool om_has_constant_code(const om_node *node);

/* Whether a node is one of the two, in f32, with one constant scale and zero point. */
bool om_has_single_code(const om_node *node);

/* An element of a constant scale or zero point. A single one serves every channel. */
float om_scale_at(const om_node *node, int64_t channel);
int32_t om_zero_at(const om_node *node, int64_t channel);

/* A float that is (bytes - zero) * scale, with unsigned bytes and a positive scale. */
typedef struct om_coded {
    om_value *bytes;
    double scale;
    int32_t zero;
} om_coded;

/* bytes is NULL for any other value. */
om_coded om_coded_of(const om_value *value);

/* How the result of an integer node comes from value: as value * gain + shift, which for a u8
 * result is rounded to a byte from low to high. */
typedef struct om_outlet {
    om_value *value;
    om_dtype dtype;
    double gain, shift;
    int32_t low, high;
} om_outlet;

/* The outlet of an unsigned quantize with a positive scale, and of the clamps and the hard sigmoid
 * before it. value is NULL for any other node, or if anything else reads one of those values. */
om_outlet om_byte_outlet(const om_node *quantize);

/* Whether bytes of this scale, in the result's steps, can be added with their zero point folded
 * into an offset. Past the limit, f32 would lose a part of a step to cancellation. */
static inline bool om_is_addable(double scale) {
    return fabs(scale) <= 0x1p12;
}

/* Rounds a number to a factor or an offset as ops/integer.h wants them. False if it is not finite.
 */
bool om_set_factor(float *factor, double number);

#endif
