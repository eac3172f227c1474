#include "backends/reference/reference.h"

#include "backends/reference/formulas.h"
#include "core/arithmetic.h"
#include "core/error.h"
#include "core/pool.h"
#include "ops/bf16.h"

#include <stdio.h>

enum { ELEMENTS_PER_TASK = 256 };

typedef struct job {
    const om_node *node;
    const om_operands *operands;
    om_formula *formula;
    int64_t count;
} job;

static void run_task(void *argument, int64_t task, int thread) {
    (void)thread;
    const job *work = argument;
    int64_t end = om_min(work->count, (task + 1) * ELEMENTS_PER_TASK);
    for (int64_t index = task * ELEMENTS_PER_TASK; index < end; index++) {
        om_set_number(work->operands->out, work->node->out->dtype, index,
                      work->formula(work->node, work->operands->in, index));
    }
}

static void run(const om_step *step, const om_operands *operands) {
    const om_node *node = step->node;
    job work = {node, operands, om_formula_of(node->op)->formula,
                om_shape_count(&node->out->shape)};
    om_parallel(step->threads, om_ceil_div(work.count, ELEMENTS_PER_TASK), run_task, &work);
}

/* The formula reads rounded copies of the two factors. */
static void run_in_bf16(const om_step *step, const om_operands *operands) {
    om_operands rounded = *operands;
    float *copy = operands->scratch;
    for (int input = OM_CONV_INPUT; input <= OM_CONV_FILTER; input++) {
        rounded.in[input] = copy;
        int64_t count = om_shape_count(&step->node->in[input]->shape);
        for (int64_t i = 0; i < count; i++) {
            *copy++ = om_round_to_bf16(om_filter_at(operands->in[input], i));
        }
    }
    run(step, &rounded);
}

static bool has_precision(const om_device *device, om_precision precision) {
    (void)device;
    return precision == OM_PRECISION_F32 || precision == OM_PRECISION_BF16 ||
           precision == OM_PRECISION_INT8;
}

static om_status prepare(const om_device *device, om_step *step) {
    const om_formula_entry *entry = om_formula_of(step->node->op);
    if (!entry) {
        return OM_FAIL(OM_ERROR_UNSUPPORTED, "the reference back end lacks %s",
                       step->node->op->name);
    }
    step->run = entry->run ? entry->run : run;
    if (device->precision == OM_PRECISION_BF16 && om_multiplies_in_bf16(step->node)) {
        step->run = run_in_bf16;
        step->scratch_bytes = om_value_bytes(step->node->in[OM_CONV_INPUT]) +
                              om_value_bytes(step->node->in[OM_CONV_FILTER]);
    }
    (void)snprintf(step->kernel, sizeof step->kernel, "reference");
    return OM_OK;
}

const om_backend om_reference_backend = {
    .name = "reference",
    .image_layout = OM_NCHW,
    .has_precision = has_precision,
    .prepare = prepare,
};
