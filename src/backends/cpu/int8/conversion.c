/* The steps of quantize and dequantize, whose scales and zero points may change from run to run. */
#include "backends/cpu/int8/byte_steps.h"
#include "backends/cpu/strided_copy.h"
#include "core/arithmetic.h"
#include "core/error.h"
#include "ops/quantization.h"

static om_byte_code code_at(const om_byte_job *job, int64_t channel, bool by_element) {
    const om_node *node = job->node;
    const uint8_t *zeros = om_bytes_in(job, OM_QUANT_ZERO);
    return (om_byte_code){job->operands->in[OM_QUANT_SCALE] + channel,
                          zeros ? zeros + channel : NULL, by_element,
                          node->out->dtype == OM_I8 || node->in[OM_QUANT_INPUT]->dtype == OM_I8};
}

/* A block is of elements, in the input's order. */
static void convert_block(void *argument, int64_t task, int thread) {
    (void)thread;
    const om_byte_job *job = argument;
    const om_value *x = job->node->in[OM_QUANT_INPUT];
    om_channel_runs runs = om_channel_runs_of(job->node, x->layout);
    bool by_element = runs.length == 1;
    int64_t period = by_element ? runs.channels : runs.length;
    int64_t end = om_min(om_shape_count(&x->shape), (task + 1) * job->block);
    for (int64_t i = task * job->block, count = 0; i < end; i += count) {
        om_byte_code code = code_at(job, i / runs.length % runs.channels, by_element);
        count = om_min(end - i, period - i % period);
        if (job->node->op == &om_op_quantize) {
            job->kernels->quantize(&code, job->operands->in[OM_QUANT_INPUT] + i, count,
                                   om_bytes_out(job) + i);
        } else {
            job->kernels->dequantize(&code, om_bytes_in(job, OM_QUANT_INPUT) + i, count,
                                     job->operands->out + i);
        }
    }
}

/* From NCHW to NHWC. A block is of one image's pixels. */
static void quantize_pixels(void *argument, int64_t task, int thread) {
    (void)thread;
    const om_byte_job *job = argument;
    const int64_t *dims = job->node->out->shape.dims;
    int64_t channels = dims[OM_C];
    int64_t pixels = dims[OM_H] * dims[OM_W];
    int64_t blocks = om_ceil_div(pixels, job->block);
    int64_t image = task / blocks * channels * pixels;
    int64_t first = task % blocks * job->block;
    om_byte_code code = code_at(job, 0, false);
    job->kernels->quantize_planes(&code, job->operands->in[OM_QUANT_INPUT] + image + first, pixels,
                                  channels, om_min(job->block, pixels - first),
                                  om_bytes_out(job) + image + first * channels);
}

static void quantize_and_lay_out(const om_step *step, const om_operands *operands) {
    om_operands into_scratch = *operands;
    into_scratch.out = operands->scratch;
    om_run_byte_tasks(step, &into_scratch);
    const om_value *out = step->node->out;
    om_value row_major = {.shape = out->shape, .dtype = out->dtype};
    om_strided_copy copy = om_strided_copy_between(&row_major, NULL, out);
    om_strided_copy_plan(&copy);
    om_strided_copy_run(&copy, operands->scratch, operands->out, step->threads);
}

om_status om_prepare_conversion(const om_cpu_settings *settings, om_step *step) {
    enum { LEAST_PIXELS = 64 };
    const om_node *node = step->node;
    const om_shape *shape = &node->out->shape;
    if (node->in[OM_QUANT_SCALE]->dtype != OM_F32) {
        return OM_FAIL(OM_ERROR_UNSUPPORTED,
                       "the cpu device quantizes f32; only the reference device has f64");
    }
    bool transposes =
        om_layout_matters(shape) && node->in[OM_QUANT_INPUT]->layout != node->out->layout;
    om_byte_tasks tasks = {convert_block, om_ceil_div(om_shape_count(shape), OM_TASK_FLOATS),
                           OM_TASK_FLOATS};
    if (transposes && om_quantization_axis(node) == OM_PER_TENSOR) {
        int64_t block = om_round_up(om_ceil_div(OM_TASK_FLOATS, shape->dims[OM_C]), LEAST_PIXELS);
        int64_t blocks = om_ceil_div(shape->dims[OM_H] * shape->dims[OM_W], block);
        tasks = (om_byte_tasks){quantize_pixels, shape->dims[OM_N] * blocks, block};
    }
    OM_TRY(om_prepare_byte_tasks(settings, node->op->name, tasks, step));
    if (transposes && tasks.run == convert_block) {
        step->run = quantize_and_lay_out;
        step->scratch_bytes = om_value_bytes(node->out);
    }
    return OM_OK;
}
