/* The step of a fused loop. */
#include "backends/cpu/loop_run.h"
#include "backends/cpu/steps.h"
#include "core/arithmetic.h"
#include "core/pool.h"

#include <stdio.h>

static void run_task(void *job, int64_t task, int thread) {
    const om_loop_call *call = job;
    const om_loop_plan *plan = call->plan;
    om_loop_region region = {0};
    memcpy(region.end, plan->dims, sizeof region.end);
    int64_t length = plan->dims[plan->split_axis];
    int64_t units = om_ceil_div(length, plan->split_unit);
    region.first[plan->split_axis] = units * task / plan->tasks * plan->split_unit;
    region.end[plan->split_axis] =
        om_min(length, units * (task + 1) / plan->tasks * plan->split_unit);
    if (plan->parts > 1) {
        om_loop_clear(call, task);
    }
    om_loop_run(call, &region, plan->parts > 1 ? task : 0,
                om_thread_scratch(call->operands, thread));
}

static void run(const om_step *step, const om_operands *operands) {
    const om_loop_plan *plan = step->state;
    om_loop_call call = {plan, operands, operands->scratch};
    if (plan->parts == 1) {
        om_loop_clear(&call, 0);
    }
    om_parallel(step->threads, plan->tasks, run_task, &call);
    om_loop_conclude(&call);
}

static om_status prepare_loop(const om_cpu_settings *settings, om_step *step) {
    om_loop_plan *plan = om_loop_plan_make(step->node, settings->kernels, step->threads, false);
    if (!plan) {
        return OM_ERROR_MEMORY;
    }
    step->state = plan;
    step->run = run;
    step->threads = (int)om_min(step->threads, plan->tasks);
    step->scratch_bytes = om_loop_total_bytes(plan);
    step->thread_scratch_bytes = om_loop_thread_bytes(plan);
    (void)snprintf(step->kernel, sizeof step->kernel, "f32_loop_%s", settings->kernels->isa);
    return OM_OK;
}

const om_step_entry om_loop_steps[] = {
    {&om_op_loop, prepare_loop},
    {0},
};
