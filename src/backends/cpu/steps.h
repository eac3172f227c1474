/* Each op family's way to prepare a step, as om_backend.prepare has it. */
#ifndef OM_BACKENDS_CPU_STEPS_H
#define OM_BACKENDS_CPU_STEPS_H

#include "backends/cpu/isa.h"
#include "graph/backend.h"

/* What the simpler steps keep as their state. */
typedef struct om_simple_state {
    const om_cpu_kernels *kernels;
} om_simple_state;

/* Sets a step's function, its om_simple_state and its kernel's name. */
om_status om_prepare_simple(const om_cpu_settings *settings, const char *name,
                            void (*run)(const om_step *, const om_operands *), om_step *step);

/* One run of such a step, as the job of om_parallel. */
typedef struct om_simple_job {
    const om_node *node;
    const om_cpu_kernels *kernels;
    const om_operands *operands;
} om_simple_job;

static inline om_simple_job om_simple_job_of(const om_step *step, const om_operands *operands) {
    return (om_simple_job){step->node, ((const om_simple_state *)step->state)->kernels, operands};
}

/* A task of about this many floats is long enough to be worth handing to a thread. */
enum { OM_TASK_FLOATS = 8192 };

/* A family's list ends with an entry that has no op. */
typedef struct om_step_entry {
    const om_op *op;
    om_status (*prepare)(const om_cpu_settings *settings, om_step *step);
} om_step_entry;

extern const om_step_entry om_channel_steps[], om_conv_steps[], om_discrete_steps[],
    om_loop_steps[], om_matmul_steps[], om_movement_steps[], om_pool_steps[], om_qconv_steps[],
    om_quantization_steps[], om_separable_steps[], om_softmax_steps[];

#endif
