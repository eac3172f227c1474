/* From last to first: a hard swish, a residual, a batch norm or a bias of constants, and the layer.
 * All but the layer are optional. */
#include "passes/integers/conv.h"

#include "core/error.h"
#include "ops/accumulator.h"
#include "ops/elementwise.h"
#include "ops/integer.h"
#include "ops/matmul.h"
#include "passes/passes.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct pattern {
    const om_node *layer;
    const om_node *weights; /* Their dequantize. */
    om_coded input, residual;
    const om_value *bias, *centre, *scale, *shift; /* Constants by channel, or NULL. */
    bool swishes;
    bool transposed; /* The weights are [C, K]. */
} pattern;

/* Each of these returns the value before what it matches, or else the same value. Where something
 * else reads the value before, they match nothing. */

static om_value *before_swish(om_value *value, pattern *found) {
    const om_node *swish = om_made_by(value, &om_op_hard_swish);
    om_value *x = swish && swish->in[0]->uses == 1 ? swish->in[0] : NULL;
    const om_node *product = om_made_by(value, &om_op_mul);
    for (int i = 0; product && i < 2; i++) {
        const om_node *ramp = om_made_by(product->in[i], &om_op_hard_sigmoid);
        if (ramp && ramp->out->uses == 1 && ramp->in[0] == product->in[!i] &&
            ramp->in[0]->uses == 2) {
            x = ramp->in[0];
        }
    }
    found->swishes = x != NULL;
    return x ? x : value;
}

static bool is_absorbable(const om_value *before, const om_value *after) {
    return before->uses == 1 && om_shape_equal(&before->shape, &after->shape);
}

static om_value *before_residual(om_value *value, const om_outlet *outlet, pattern *found) {
    const om_node *sum = om_made_by(value, &om_op_add);
    for (int i = 0; sum && i < 2; i++) {
        om_coded residual = om_coded_of(sum->in[!i]);
        if (residual.bytes && om_shape_equal(&residual.bytes->shape, &value->shape) &&
            (outlet->dtype == OM_F32 || om_is_addable(residual.scale * outlet->gain)) &&
            is_absorbable(sum->in[i], value)) {
            found->residual = residual;
            return sum->in[i];
        }
    }
    return value;
}

static om_value *before_constants(om_value *value, pattern *found) {
    const om_node *sum = om_made_by(value, &om_op_add);
    for (int i = 0; sum && i < 2; i++) {
        if (om_is_constant_by_channel(sum->in[!i], &value->shape) &&
            is_absorbable(sum->in[i], value)) {
            found->shift = sum->in[!i];
            return sum->in[i];
        }
    }
    const om_node *norm = om_made_by(value, &om_op_scale_shift);
    bool matches = norm && is_absorbable(norm->in[OM_AFFINE_INPUT], value);
    for (int i = OM_AFFINE_CENTRE; matches && i <= OM_AFFINE_SHIFT; i++) {
        matches = om_is_constant_by_channel(norm->in[i], &value->shape);
    }
    if (!matches) {
        return value;
    }
    found->centre = norm->in[OM_AFFINE_CENTRE];
    found->scale = norm->in[OM_AFFINE_SCALE];
    found->shift = norm->in[OM_AFFINE_SHIFT];
    return norm->in[OM_AFFINE_INPUT];
}

static bool is_plain_product(const om_node *node) {
    const om_matmul_attrs *attrs = node && node->op == &om_op_matmul ? node->attrs : NULL;
    return attrs && !attrs->transposed[0] && !attrs->transposed[1] && attrs->rank == 2 &&
           node->in[0]->shape.rank == 2 && node->in[1]->shape.rank == 2;
}

static bool match(const om_outlet *outlet, pattern *found) {
    const om_shape *shape = &outlet->value->shape;
    if (shape->rank != 2 && shape->rank != 4) {
        return false;
    }
    om_value *value = before_swish(outlet->value, found);
    value = before_constants(before_residual(value, outlet, found), found);
    const om_node *layer = found->layer = value->producer;
    found->transposed = is_plain_product(layer);
    if (!om_is_conv(layer) && !found->transposed) {
        return false;
    }
    found->input = om_coded_of(layer->in[OM_CONV_INPUT]);
    found->weights = om_made_by(layer->in[OM_CONV_FILTER], &om_op_dequantize);
    found->bias = layer->in[OM_CONV_BIAS];
    if (!found->input.bytes || !found->weights || (found->bias && !found->bias->tensor)) {
        return false;
    }
    const om_value *weights = found->weights->in[OM_QUANT_INPUT];
    int64_t axis = om_quantization_axis(found->weights);
    return weights->tensor && om_has_constant_code(found->weights) &&
           (axis == OM_PER_TENSOR || axis == found->transposed) &&
           om_shape_count(&weights->shape) > 0 && om_shape_count(&found->input.bytes->shape) > 0;
}

/* *filter is the weights less their zero points, as row-major i8: the user's own tensor if that is
 * what it holds, and NULL if they do not fit. */
static om_status convert_filter(om_graph *graph, const pattern *found, om_value **filter) {
    om_value *given = *filter = found->weights->in[OM_QUANT_INPUT];
    const int64_t *dims = given->shape.dims;
    om_shape shape = found->transposed ? OM_SHAPE(dims[1], dims[0]) : given->shape;
    bool channels_last = given->layout == OM_NHWC && om_layout_matters(&shape);
    bool ready = given->dtype == OM_I8 && !channels_last && !found->transposed;
    for (int64_t k = 0; ready && k < shape.dims[0]; k++) {
        ready = om_zero_at(found->weights, k) == 0;
    }
    if (ready) {
        return OM_OK;
    }
    OM_TRY(om_graph_add_zeros(graph, &shape, OM_I8, filter));
    int8_t *to = (*filter)->tensor->data;
    int64_t strides[OM_MAX_RANK] = {0};
    om_layout_strides(&given->shape, given->layout, strides);
    int64_t taps = om_shape_product(&shape, 2, shape.rank);
    for (int64_t k = 0; k < shape.dims[0]; k++) {
        int32_t zero = om_zero_at(found->weights, k);
        for (int64_t c = 0; c < shape.dims[1]; c++) {
            int64_t first = k * strides[found->transposed] + c * strides[!found->transposed];
            for (int64_t tap = 0; tap < taps; tap++) {
                double weight =
                    om_number_at(given->tensor->data, given->dtype, first + tap * strides[OM_W]) -
                    zero;
                if (weight < INT8_MIN || weight > INT8_MAX) {
                    *filter = NULL;
                    return OM_OK;
                }
                *to++ = (int8_t)weight;
            }
        }
    }
    return OM_OK;
}

static om_status check_sums(const om_value *filter) {
    int64_t total = 0;
    int64_t channel = om_overflowing_channel(&filter->shape, filter->tensor->data, &total);
    return channel < 0
               ? OM_OK
               : OM_FAIL(OM_ERROR_LIMIT,
                         "the 32-bit accumulator could overflow: the absolute weights of channel "
                         "%" PRId64 " add up to %" PRId64 ", past the limit of %d",
                         channel, total, OM_MOST_TOTAL_WEIGHT);
}

static double constant_at(const om_value *constant, int64_t k, double otherwise) {
    return constant ? om_filter_at(constant->tensor->data, k) : otherwise;
}

/* A hard swish needs t in the layer's own units; otherwise it is in the result's steps. */
static bool set_factors(const pattern *found, const om_outlet *outlet, const om_node *lowered,
                        om_qconv_finish *finish) {
    double gain = found->swishes ? 1 : outlet->gain;
    bool finite = om_set_factor(&finish->residual_scale, found->residual.scale * gain);
    if (found->swishes) {
        finite = finite && om_set_factor(&finish->swish_scale, outlet->gain / 6) &&
                 finish->swish_scale != 0 && om_set_factor(&finish->swish_offset, outlet->shift);
    }
    double shift = (found->swishes ? 0 : outlet->shift) -
                   found->residual.zero * (double)finish->residual_scale;
    float *scales = om_constant_floats(lowered->in[OM_QCONV_SCALE]);
    float *offsets = om_constant_floats(lowered->in[OM_QCONV_OFFSET]);
    for (int64_t k = 0; finite && k < outlet->value->shape.dims[OM_C]; k++) {
        double norm = constant_at(found->scale, k, 1);
        double bias = (constant_at(found->bias, k, 0) - constant_at(found->centre, k, 0)) * norm +
                      constant_at(found->shift, k, 0);
        finite = om_set_factor(&scales[k],
                               found->input.scale * om_scale_at(found->weights, k) * norm * gain) &&
                 om_set_factor(&offsets[k], bias * gain + shift);
    }
    return finite;
}

om_status om_lower_conv(om_graph *graph, const om_outlet *outlet, om_node *node) {
    pattern found = {0};
    if (!match(outlet, &found) || found.layer->out->uses == 0) {
        return OM_OK;
    }
    om_qconv_attrs attrs = {
        .conv = found.transposed ? (om_conv_attrs){.groups = 1}
                                 : *(const om_conv_attrs *)found.layer->attrs,
        .finish = {.low = outlet->low, .high = outlet->high},
        .input_zero = found.input.zero,
    };
    om_node lowered = om_node_like(found.layer, &om_op_qconv, found.input.bytes, &attrs);
    lowered.sweep = node->sweep;
    lowered.in[OM_QCONV_RESIDUAL] = found.residual.bytes;
    om_shape channels = OM_SHAPE(node->out->shape.dims[OM_C]);
    OM_TRY(convert_filter(graph, &found, &lowered.in[OM_QCONV_FILTER]));
    OM_TRY(om_graph_add_zeros(graph, &channels, OM_F32, &lowered.in[OM_QCONV_SCALE]));
    OM_TRY(om_graph_add_zeros(graph, &channels, OM_F32, &lowered.in[OM_QCONV_OFFSET]));
    if (!lowered.in[OM_QCONV_FILTER] || !set_factors(&found, outlet, &lowered, &attrs.finish)) {
        return OM_OK;
    }
    OM_TRY(om_blame(check_sums(lowered.in[OM_QCONV_FILTER]), lowered.name));
    found.layer->out->uses = 0; /* Or a backward walk would lower what is absorbed once more. */
    return om_node_replace(node, &lowered);
}
