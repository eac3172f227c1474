#include "backends/cpu/int8/byte_steps.h"

#include "core/memory.h"
#include "ops/integer.h"
#include "ops/quantization.h"

#include <stdio.h>

typedef struct state {
    const om_byte_kernels *kernels;
    om_byte_tasks tasks;
} state;

void om_run_byte_tasks(const om_step *step, const om_operands *operands) {
    const state *own = step->state;
    om_byte_job job = {step->node, own->kernels, operands, own->tasks.block};
    om_parallel(step->threads, own->tasks.count, own->tasks.run, &job);
}

om_status om_prepare_byte_tasks(const om_cpu_settings *settings, const char *name,
                                om_byte_tasks tasks, om_step *step) {
    state *own = step->state = om_alloc(1, sizeof *own);
    if (!own) {
        return OM_ERROR_MEMORY;
    }
    *own = (state){&settings->int8->bytes, tasks};
    step->run = om_run_byte_tasks;
    (void)snprintf(step->kernel, sizeof step->kernel, "u8_%s_%s", name, settings->int8->isa);
    return OM_OK;
}

const om_step_entry om_quantization_steps[] = {
    {&om_op_quantize, om_prepare_conversion}, {&om_op_dequantize, om_prepare_conversion},
    {&om_op_qadd, om_prepare_qpair},          {&om_op_qmul, om_prepare_qpair},
    {&om_op_qtable, om_prepare_qtable},       {&om_op_qmax_pool, om_prepare_qmax_pool},
    {&om_op_qavg_pool, om_prepare_qavg_pool}, {0},
};
