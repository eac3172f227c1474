/* The steps of the ops that only move elements. */
#include "ops/movement.h"
#include "backends/cpu/steps.h"
#include "backends/cpu/strided_copy.h"
#include "core/arithmetic.h"

#include <stdio.h>

/* Too little to share between threads. */
static void run_short_copy(const om_step *step, const om_operands *operands) {
    if (operands->out != operands->in[0]) {
        memcpy(operands->out, operands->in[0], om_value_bytes(step->node->out));
    }
}

static void run_copy(const om_step *step, const om_operands *operands) {
    if (operands->out != operands->in[0]) {
        om_strided_copy_run(step->state, operands->in[0], operands->out, step->threads);
    }
}

static om_status prepare_copy(const om_cpu_settings *settings, om_step *step) {
    (void)settings;
    const om_node *node = step->node;
    bool in_order = node->op == &om_op_reshape || node->in[0]->layout == node->out->layout;
    step->in_place = in_order ? OM_IN(0) : 0;
    (void)snprintf(step->kernel, sizeof step->kernel, "%s", in_order ? "copy" : "strided_copy");
    if (in_order && om_value_bytes(node->out) <= OM_TASK_FLOATS * sizeof(float)) {
        step->run = run_short_copy;
        return OM_OK;
    }
    om_strided_copy *copy = step->state = om_alloc(1, sizeof *copy);
    if (!copy) {
        return OM_ERROR_MEMORY;
    }
    *copy = om_strided_copy_between(in_order ? node->out : node->in[0], NULL, node->out);
    om_strided_copy_plan(copy);
    step->run = run_copy;
    return OM_OK;
}

const om_step_entry om_movement_steps[] = {
    {&om_op_relayout, prepare_copy},
    {&om_op_reshape, prepare_copy},
    {0},
};
