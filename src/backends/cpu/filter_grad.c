/* The filter gradient's step: chooses a plan, runs its tasks, and adds up their parts. */
#include "backends/cpu/filter_grad.h"

#include "backends/cpu/bf16/plans.h"
#include "backends/cpu/steps.h"
#include "core/memory.h"

#include <string.h>

typedef struct job {
    const om_filter_plan *plan;
    const om_operands *operands;
} job;

/* The first part of the batch sums into the output, and the others into scratch. */
static float *gradient_of_part(const job *work, int64_t part) {
    return part ? (float *)work->operands->scratch + (part - 1) * om_filter_floats(work->plan)
                : work->operands->out;
}

void om_filter_store(const om_filter_task *task, int64_t filter, const float *taps) {
    const om_filter_plan *plan = task->plan;
    int64_t count = om_filter_taps(plan);
    float *to = task->block + filter * plan->channels * count;
    if (count == 1) {
        plan->conv.kernels->copy_rows(to, 0, taps, 0, 1, task->channels);
    } else {
        plan->conv.kernels->transpose_rows(to, count, taps, task->channels, task->channels, count);
    }
}

static void run_task(void *argument, int64_t index, int thread) {
    const job *work = argument;
    const om_filter_plan *plan = work->plan;
    int64_t filter_blocks = om_ceil_div(plan->filters, plan->block_filters);
    int64_t channel_blocks = om_ceil_div(plan->channels, plan->block_channels);
    int64_t channel = index % channel_blocks * plan->block_channels;
    int64_t filter = index / channel_blocks % filter_blocks * plan->block_filters;
    int64_t group = index / channel_blocks / filter_blocks % plan->groups;
    int64_t part = index / channel_blocks / filter_blocks / plan->groups;

    void *scratch = om_thread_scratch(work->operands, thread);
    om_filter_layout at = om_filter_layout_of(plan);
    int64_t first_weight = (group * plan->filters + filter) * plan->channels + channel;
    om_filter_task task = {
        .plan = plan,
        .first_channel = channel,
        .filters = om_min(plan->block_filters, plan->filters - filter),
        .channels = om_min(plan->block_channels, plan->channels - channel),
        .begin = plan->units * part / plan->parts,
        .end = plan->units * (part + 1) / plan->parts,
        .block = gradient_of_part(work, part) + first_weight * om_filter_taps(plan),
        .at = at,
        .operands = (float *)scratch + at.operands,
        .sums = (float *)scratch + at.sums,
        .spare = (float *)scratch + at.spare,
        .lines = scratch,
    };
    const float *const *in = work->operands->in;
    for (int side = 0; side <= (in[OM_CONV_SIDE_INPUT] != NULL); side++) {
        task.input =
            in[side ? OM_CONV_SIDE_INPUT : OM_CONV_INPUT] + group * plan->channels + channel;
        task.result_grad = in[side ? OM_CONV_SIDE_RESULT_GRAD : OM_CONV_RESULT_GRAD] +
                           group * plan->filters + filter;
        for (int64_t first = task.begin; first < task.end; first += plan->chunk) {
            plan->add_chunk(&task, first, om_min(plan->chunk, task.end - first));
        }
    }
    plan->store(&task);
}

static void add_parts(void *argument, int64_t index, int thread) {
    (void)thread;
    const job *work = argument;
    const om_filter_plan *plan = work->plan;
    int64_t first = index * OM_TASK_FLOATS;
    float *sum = work->operands->out + first;
    for (int64_t part = 1; part < plan->parts; part++) {
        plan->conv.kernels->scale_row(gradient_of_part(work, part) + first, NULL,
                                      om_min(OM_TASK_FLOATS, om_filter_floats(plan) - first),
                                      &(om_target){.data = sum, .residual = sum});
    }
}

static void run(const om_step *step, const om_operands *operands) {
    const om_filter_plan *plan = step->state;
    job work = {plan, operands};
    om_parallel(step->threads, plan->conv.tasks, run_task, &work);
    if (plan->parts > 1) {
        om_parallel(step->threads, om_ceil_div(om_filter_floats(plan), OM_TASK_FLOATS), add_parts,
                    &work);
    }
}

static void run_without_pixels(const om_step *step, const om_operands *operands) {
    memset(operands->out, 0, om_value_bytes(step->node->out));
}

/* An algorithm is the transpose of the forward one of its name. */
static bool complete(om_filter_plan *plan) {
    const om_conv_algorithm *algorithm = plan->conv.algorithm;
    if (algorithm->skips) {
        return om_filter_plan_skipping(plan);
    }
    if (algorithm->plan == om_plan_direct) {
        return algorithm->strassen ? om_filter_plan_strassen(plan) : om_filter_plan_direct(plan);
    }
    if (algorithm->plan == om_plan_depthwise) {
        return om_filter_plan_depthwise(plan);
    }
    if (algorithm->plan == om_plan_stem) {
        return om_filter_plan_stem(plan);
    }
    return algorithm->form && om_filter_plan_winograd(plan);
}

/* A forced algorithm beats every other. */
static void consider(om_filter_plan *plan, const om_cpu_settings *settings, om_filter_plan *best) {
    om_filter_plan_blocks(plan);
    if (!best->add_chunk || om_conv_is_forced(&plan->conv, settings) ||
        (!om_conv_is_forced(&best->conv, settings) && plan->conv.cycles < best->conv.cycles)) {
        *best = *plan;
    }
}

static om_filter_plan choose(const om_node *node, const om_cpu_settings *settings, int threads) {
    om_conv_plan conv = om_conv_sizes(node->attrs, &node->in[OM_CONV_INPUT]->shape,
                                      &node->in[OM_CONV_RESULT_GRAD]->shape, settings, threads);
    om_filter_plan sizes = {.conv = conv,
                            .groups = conv.groups,
                            .filters = conv.channels / conv.groups,
                            .channels = conv.input.channels / conv.groups,
                            .folds = 1,
                            .filter_unit = OM_BAND,
                            .columns_per_channel = 1};
    om_filter_plan best = {0};
    for (int i = 0; (sizes.conv.algorithm = om_conv_algorithm_at(i)) != NULL; i++) {
        om_filter_plan plan = sizes;
        if (complete(&plan) &&
            (!om_conv_skips_in_vain(&plan.conv, node) || om_conv_is_forced(&plan.conv, settings))) {
            om_filter_plan crossed = plan;
            crossed.conv.crosses = true;
            consider(&plan, settings, &best);
            if (om_cpu_can_cross(settings) && plan.positions > 0) {
                consider(&crossed, settings, &best);
            }
        }
        plan = sizes;
        if (om_filter_plan_bf16(&plan, node, settings)) {
            consider(&plan, settings, &best);
        }
    }
    return best;
}

om_status om_prepare_filter_grad(const om_cpu_settings *settings, om_step *step) {
    const om_node *node = step->node;
    if (!om_value_bytes(node->in[OM_CONV_INPUT]) ||
        !om_value_bytes(node->in[OM_CONV_RESULT_GRAD])) {
        return om_prepare_simple(settings, "zeros", run_without_pixels, step);
    }
    om_filter_plan *plan = om_alloc(1, sizeof *plan);
    if (!plan) {
        return OM_ERROR_MEMORY;
    }
    *plan = choose(node, settings, step->threads);
    step->state = plan;
    step->run = run;
    step->scratch_bytes = (size_t)((plan->parts - 1) * om_filter_floats(plan)) * sizeof(float);
    om_conv_describe(&plan->conv, step);
    return OM_OK;
}
