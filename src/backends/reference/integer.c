/* Quantizing, and the ops on quantized values. */
#include "ops/integer.h"
#include "backends/reference/formulas.h"
#include "backends/reference/places.h"
#include "ops/quantization.h"

static double conversion(const om_node *node, const float *const *in, int64_t index) {
    const om_value *x = node->in[OM_QUANT_INPUT];
    int64_t at[OM_MAX_RANK] = {0};
    om_coordinates_of(&x->shape, index, at);
    if (x->layout == OM_NHWC) {
        index = om_index_of(&x->shape, OM_NHWC, om_place_of(&x->shape, OM_NCHW, index));
    }
    int64_t axis = om_quantization_axis(node);
    return om_converted(node, in, axis == OM_PER_TENSOR ? 0 : at[axis], index);
}

static uint8_t byte_at(const float *const *in, int input, int64_t index) {
    return ((const uint8_t *)in[input])[index];
}

static double result_of(const om_node *node, float t, int32_t low, int32_t high) {
    return node->out->dtype == OM_F32 ? t : (double)om_round_to_byte(t, low, high);
}

static double qconv(const om_node *node, const float *const *in, int64_t index) {
    const om_qconv_attrs *attrs = node->attrs;
    om_shape x = om_as_images(node->in[OM_QCONV_INPUT]);
    om_shape w = om_as_images(node->in[OM_QCONV_FILTER]);
    om_shape y = om_as_images(node->out);
    om_window_axis rows = om_axis_of(&attrs->conv.window, 0);
    om_window_axis columns = om_axis_of(&attrs->conv.window, 1);
    om_place out = om_place_of(&y, OM_NCHW, index);
    const int8_t *filter = (const int8_t *)in[OM_QCONV_FILTER];
    int64_t first_channel = out.c / (w.dims[0] / attrs->conv.groups) * w.dims[1];
    int32_t sum = 0;
    for (int64_t r = 0; r < w.dims[2]; r++) {
        for (int64_t s = 0; s < w.dims[3]; s++) {
            om_place at = {out.n, 0, om_tap_position(&rows, out.y, r),
                           om_tap_position(&columns, out.x, s)};
            for (int64_t c = 0; om_is_inside(&x, at) && c < w.dims[1]; c++) {
                at.c = first_channel + c;
                sum += (byte_at(in, OM_QCONV_INPUT, om_index_of(&x, OM_NCHW, at)) -
                        attrs->input_zero) *
                       filter[om_index_of(&w, OM_NCHW, (om_place){out.c, c, r, s})];
            }
        }
    }
    uint8_t residual = in[OM_QCONV_RESIDUAL] ? byte_at(in, OM_QCONV_RESIDUAL, index) : 0;
    float t = om_qconv_value(&attrs->finish, sum, in[OM_QCONV_SCALE][out.c],
                             in[OM_QCONV_OFFSET][out.c], residual);
    return result_of(node, t, attrs->finish.low, attrs->finish.high);
}

static double qpair(const om_node *node, const float *const *in, int64_t index) {
    const om_qpair_attrs *attrs = node->attrs;
    int64_t repeats = om_shape_count(&node->out->shape) / om_shape_count(&node->in[1]->shape);
    int32_t a = byte_at(in, 0, index);
    int32_t b = byte_at(in, 1, index / repeats);
    float t = node->op == &om_op_qadd
                  ? (float)a * attrs->scales[0] + attrs->offset + (float)b * attrs->scales[1]
                  : (float)((a - attrs->zeros[0]) * (b - attrs->zeros[1])) * attrs->scales[0] +
                        attrs->offset;
    return om_round_to_byte(t, attrs->low, attrs->high);
}

static double qtable(const om_node *node, const float *const *in, int64_t index) {
    const om_qtable_attrs *attrs = node->attrs;
    return om_number_at(attrs->bytes, node->out->dtype, byte_at(in, 0, index));
}

typedef struct window_summary {
    int32_t largest, sum, taps;
} window_summary;

static window_summary summarize(const om_node *node, const om_window *window,
                                const float *const *in, int64_t index) {
    const om_shape *x = &node->in[0]->shape;
    om_place out = om_place_of(&node->out->shape, OM_NCHW, index);
    window_summary summary = {0};
    for (int64_t r = 0; r < window->axes[0].size; r++) {
        for (int64_t s = 0; s < window->axes[1].size; s++) {
            om_place at = {out.n, out.c, om_tap_position(&window->axes[0], out.y, r),
                           om_tap_position(&window->axes[1], out.x, s)};
            if (om_is_inside(x, at)) {
                int32_t byte = byte_at(in, 0, om_index_of(x, OM_NCHW, at));
                summary.largest = byte > summary.largest ? byte : summary.largest;
                summary.sum += byte;
                summary.taps++;
            }
        }
    }
    return summary;
}

static double qmax_pool(const om_node *node, const float *const *in, int64_t index) {
    const om_pool_attrs *attrs = node->attrs;
    return summarize(node, &attrs->window, in, index).largest;
}

static double qavg_pool(const om_node *node, const float *const *in, int64_t index) {
    const om_qavg_pool_attrs *attrs = node->attrs;
    window_summary window = summarize(node, &attrs->window, in, index);
    float factor = in[OM_QPOOL_FACTORS][index % om_shape_count(&node->in[OM_QPOOL_FACTORS]->shape)];
    float t = (float)(window.sum - window.taps * attrs->input_zero) * factor + attrs->offset;
    return result_of(node, t, attrs->low, attrs->high);
}

const om_formula_entry om_integer_formulas[] = {
    {.op = &om_op_quantize, .formula = conversion},
    {.op = &om_op_dequantize, .formula = conversion},
    {.op = &om_op_qconv, .formula = qconv},
    {.op = &om_op_qadd, .formula = qpair},
    {.op = &om_op_qmul, .formula = qpair},
    {.op = &om_op_qtable, .formula = qtable},
    {.op = &om_op_qmax_pool, .formula = qmax_pool},
    {.op = &om_op_qavg_pool, .formula = qavg_pool},
    {0},
};
