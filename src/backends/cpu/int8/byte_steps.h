/* What the integer steps but the convolution's share. */
#ifndef OM_BACKENDS_CPU_INT8_BYTE_STEPS_H
#define OM_BACKENDS_CPU_INT8_BYTE_STEPS_H

#include "backends/cpu/int8/kernels.h"
#include "backends/cpu/steps.h"
#include "core/pool.h"

/* A task of about this many bytes is long enough to be worth handing to a thread. */
enum { OM_TASK_BYTES = 16384 };

/* A step is a number of tasks, each of which does a block of what it likes. */
typedef struct om_byte_tasks {
    om_task_fn *run; /* Its job is an om_byte_job. */
    int64_t count, block;
} om_byte_tasks;

typedef struct om_byte_job {
    const om_node *node;
    const om_byte_kernels *kernels;
    const om_operands *operands;
    int64_t block;
} om_byte_job;

/* Sets a step's function, its state and its kernel's name. */
om_status om_prepare_byte_tasks(const om_cpu_settings *settings, const char *name,
                                om_byte_tasks tasks, om_step *step);

void om_run_byte_tasks(const om_step *step, const om_operands *operands);

static inline const uint8_t *om_bytes_in(const om_byte_job *job, int input) {
    return (const uint8_t *)job->operands->in[input];
}

static inline uint8_t *om_bytes_out(const om_byte_job *job) {
    return (uint8_t *)job->operands->out;
}

typedef om_status om_prepare_fn(const om_cpu_settings *settings, om_step *step);
om_prepare_fn om_prepare_conversion, om_prepare_qpair, om_prepare_qtable, om_prepare_qmax_pool,
    om_prepare_qavg_pool;

#endif
