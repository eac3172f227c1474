#include "ops/quantization.h"
#include "backends/cpu/steps.h"

static void run(const om_step *step, const om_operands *operands) {
    const om_value *out = step->node->out;
    int64_t channels = out->layout == OM_NHWC ? out->shape.dims[OM_C] : 1;
    int64_t pixels = out->layout == OM_NHWC ? om_shape_product(&out->shape, OM_H, OM_W + 1) : 1;
    for (int64_t i = om_shape_count(&out->shape) - 1; i >= 0; i--) {
        int64_t plane = i / pixels;
        om_set_number(operands->out, out->dtype,
                      (plane / channels * pixels + i % pixels) * channels + plane % channels,
                      om_quantization_at(step->node, operands->in, i));
    }
}

static om_status prepare(const om_cpu_settings *settings, om_step *step) {
    return om_prepare_simple(settings, step->node->op->name, run, step);
}

const om_step_entry om_quantization_steps[] = {
    {&om_op_quantize, prepare},
    {&om_op_dequantize, prepare},
    {0},
};
