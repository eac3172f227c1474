#include "passes/integers/codes.h"

#include "ops/elementwise.h"

#include <float.h>

bool om_has_constant_code(const om_node *node) {
    const om_value *zero = node->in[OM_QUANT_ZERO];
    return node->in[OM_QUANT_SCALE]->tensor && (!zero || zero->tensor);
}

bool om_has_single_code(const om_node *node) {
    return node && om_is_conversion(node) && om_has_constant_code(node) &&
           om_quantization_axis(node) == OM_PER_TENSOR && node->in[OM_QUANT_SCALE]->dtype == OM_F32;
}

static double parameter_at(const om_node *node, int input, int64_t channel) {
    const om_value *value = node->in[input];
    int64_t index = om_quantization_axis(node) == OM_PER_TENSOR ? 0 : channel;
    return value ? om_number_at(value->tensor->data, value->dtype, index) : 0;
}

float om_scale_at(const om_node *node, int64_t channel) {
    return (float)parameter_at(node, OM_QUANT_SCALE, channel);
}

int32_t om_zero_at(const om_node *node, int64_t channel) {
    return (int32_t)parameter_at(node, OM_QUANT_ZERO, channel);
}

static bool has_plain_code(const om_node *node, const om_value *bytes) {
    return om_has_single_code(node) && bytes->dtype == OM_U8 && om_scale_at(node, 0) > 0;
}

om_coded om_coded_of(const om_value *value) {
    const om_node *node = om_made_by(value, &om_op_dequantize);
    return node && has_plain_code(node, node->in[OM_QUANT_INPUT])
               ? (om_coded){node->in[OM_QUANT_INPUT], om_scale_at(node, 0), om_zero_at(node, 0)}
               : (om_coded){0};
}

/* A value that is another, x, kept within bounds. It reads x this many times. */
typedef struct clamp {
    om_value *x;
    int reads;
    float low, high;
} clamp;

static clamp bounded_by(om_value *x, int reads, const om_value *bound, bool from_below) {
    if (!bound->tensor || om_shape_count(&bound->shape) != 1 || bound->shape.rank > x->shape.rank) {
        return (clamp){0};
    }
    float number = om_filter_at(bound->tensor->data, 0);
    return isnan(number) ? (clamp){0}
           : from_below  ? (clamp){x, reads, number, INFINITY}
                         : (clamp){x, reads, -INFINITY, number};
}

/* om_clamp is two of where(a >= b, bound, x), in which a and b are x and the bound. */
static clamp clamp_by_where(const om_node *where) {
    const om_node *test = om_made_by(where->in[0], &om_op_greater_equal);
    const om_value *bound = where->in[1];
    om_value *x = where->in[2];
    if (!test || test->out->uses != 1 || (test->in[0] != x && test->in[1] != x)) {
        return (clamp){0};
    }
    bool from_below = test->in[1] == x;
    clamp tested = bounded_by(x, 2, test->in[!from_below], from_below);
    clamp chosen = bounded_by(x, 2, bound, from_below);
    return tested.x && tested.low == chosen.low && tested.high == chosen.high ? chosen : (clamp){0};
}

static clamp clamp_of(const om_value *value) {
    const om_node *node = value ? value->producer : NULL;
    const om_op *op = node ? node->op : NULL;
    if (op == &om_op_relu || op == &om_op_relu6) {
        return (clamp){node->in[0], 1, 0, op == &om_op_relu ? INFINITY : 6};
    }
    if (op == &om_op_maximum || op == &om_op_minimum) {
        int bound = !node->in[0]->tensor;
        return bounded_by(node->in[!bound], 1, node->in[bound], op == &om_op_maximum);
    }
    return op == &om_op_where ? clamp_by_where(node) : (clamp){0};
}

static int32_t byte_within(const om_outlet *outlet, const om_node *quantize, float number) {
    int32_t byte = om_saturate(number / om_scale_at(quantize, 0), om_zero_at(quantize, 0), OM_U8);
    return byte < outlet->low ? outlet->low : byte > outlet->high ? outlet->high : byte;
}

static void narrow(om_outlet *outlet, const om_node *quantize, clamp inner) {
    int32_t low = byte_within(outlet, quantize, inner.low);
    outlet->high = byte_within(outlet, quantize, inner.high);
    outlet->low = low;
    outlet->value = inner.x && inner.x->uses == inner.reads ? inner.x : NULL;
}

om_outlet om_byte_outlet(const om_node *quantize) {
    if (quantize->op != &om_op_quantize || !has_plain_code(quantize, quantize->out) ||
        quantize->in[OM_QUANT_INPUT]->uses != 1) {
        return (om_outlet){0};
    }
    om_outlet outlet = {quantize->in[OM_QUANT_INPUT], OM_U8, 1.0 / om_scale_at(quantize, 0),
                        om_zero_at(quantize, 0),      0,     UINT8_MAX};
    for (clamp inner = clamp_of(outlet.value); inner.x; inner = clamp_of(outlet.value)) {
        narrow(&outlet, quantize, inner);
    }
    const om_node *ramp = outlet.value ? om_made_by(outlet.value, &om_op_hard_sigmoid) : NULL;
    if (ramp) {
        narrow(&outlet, quantize, (clamp){ramp->in[0], 1, 0, 1});
        outlet.shift += outlet.gain / 2;
        outlet.gain /= 6;
    }
    return outlet;
}

bool om_set_factor(float *factor, double number) {
    bool fits = fabs(number) <= FLT_MAX;
    *factor = fits && fabs(number) >= FLT_MIN ? (float)number : 0;
    return fits;
}
