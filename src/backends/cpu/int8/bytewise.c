/* The steps of sums, products and tables. */
#include "backends/cpu/int8/byte_steps.h"
#include "core/arithmetic.h"
#include "ops/integer.h"

static om_pair_kernel *pair_kernel(const om_byte_job *job) {
    return job->node->op == &om_op_qadd ? job->kernels->add : job->kernels->mul;
}

static void map_block(void *argument, int64_t task, int thread) {
    (void)thread;
    const om_byte_job *job = argument;
    const om_node *node = job->node;
    int64_t first = task * job->block;
    int64_t count = om_min(job->block, om_shape_count(&node->out->shape) - first);
    const uint8_t *in = om_bytes_in(job, 0) + first;
    if (node->op == &om_op_qtable) {
        job->kernels->look_up(((const om_qtable_attrs *)node->attrs)->bytes, in, count,
                              om_bytes_out(job) + first);
    } else {
        pair_kernel(job)(node->attrs, in, om_bytes_in(job, 1) + first, count,
                         om_bytes_out(job) + first);
    }
}

static om_status prepare_map(const om_cpu_settings *settings, const char *name, om_step *step) {
    int64_t count = om_shape_count(&step->node->out->shape);
    step->in_place = OM_IN(0) | OM_IN(1);
    return om_prepare_byte_tasks(
        settings, name,
        (om_byte_tasks){map_block, om_ceil_div(count, OM_TASK_BYTES), OM_TASK_BYTES}, step);
}

/* The pixels over which the second operand is repeated, so that few channels still fill vectors. */
static int64_t repeats_of(int64_t channels) {
    enum { REPEATED_BYTES = 2048 };
    return om_ceil_div(REPEATED_BYTES, channels);
}

/* The second operand is one pixel an image. A block is of that image's pixels. */
static void map_pixels(void *argument, int64_t task, int thread) {
    const om_byte_job *job = argument;
    const int64_t *dims = job->node->out->shape.dims;
    int64_t channels = dims[OM_C];
    int64_t pixels = dims[OM_H] * dims[OM_W];
    int64_t blocks = om_ceil_div(pixels, job->block);
    int64_t image = task / blocks;
    int64_t first = (image * pixels + task % blocks * job->block) * channels;
    int64_t end = om_min(first + job->block * channels, (image + 1) * pixels * channels);

    uint8_t *repeated = om_thread_scratch(job->operands, thread);
    int64_t length = om_min(end - first, repeats_of(channels) * channels);
    memcpy(repeated, om_bytes_in(job, 1) + image * channels, (size_t)channels);
    for (int64_t filled = channels; filled < length; filled *= 2) {
        memcpy(repeated + filled, repeated, (size_t)om_min(filled, length - filled));
    }
    for (int64_t i = first; i < end; i += length) {
        pair_kernel(job)(job->node->attrs, om_bytes_in(job, 0) + i, repeated,
                         om_min(length, end - i), om_bytes_out(job) + i);
    }
}

om_status om_prepare_qpair(const om_cpu_settings *settings, om_step *step) {
    const om_node *node = step->node;
    const char *name = node->op == &om_op_qadd ? "add" : "mul";
    if (om_shape_equal(&node->in[1]->shape, &node->out->shape)) {
        return prepare_map(settings, name, step);
    }
    const int64_t *dims = node->out->shape.dims;
    int64_t block = om_ceil_div(OM_TASK_BYTES, dims[OM_C]);
    step->in_place = OM_IN(0);
    step->thread_scratch_bytes = (size_t)(repeats_of(dims[OM_C]) * dims[OM_C]);
    om_byte_tasks tasks = {map_pixels, dims[OM_N] * om_ceil_div(dims[OM_H] * dims[OM_W], block),
                           block};
    return om_prepare_byte_tasks(settings, name, tasks, step);
}

om_status om_prepare_qtable(const om_cpu_settings *settings, om_step *step) {
    return prepare_map(settings, "table", step);
}
