/* The convolution step: chooses a plan, finds or packs its weights, and runs its tasks. */
#include "backends/cpu/filter_grad.h"
#include "backends/cpu/packing.h"
#include "backends/cpu/steps.h"
#include "core/arithmetic.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/pool.h"

#include <string.h>

static const int packed_inputs[] = {OM_CONV_FILTER, OM_CONV_SCALE, OM_CONV_SIDE_FILTER,
                                    OM_CONV_SIDE_SCALE};

static size_t aligned_weight_bytes(const om_conv_plan *plan) {
    return om_align(om_conv_weight_bytes(plan), OM_CACHE_LINE);
}

om_conv_call om_conv_begin(const om_step *step, const om_operands *operands) {
    const om_conv_plan *plan = step->state;
    om_conv_call call = {
        .plan = plan,
        .input = operands->in[OM_CONV_INPUT],
        .side_input = operands->in[OM_CONV_SIDE_INPUT],
        .weights = step->weights ? step->weights->data : operands->scratch,
        .target = {.data = operands->out,
                   .stride = plan->channels,
                   .bias = operands->in[OM_CONV_BIAS],
                   .residual = operands->in[OM_CONV_RESIDUAL],
                   .activation = step->node->activation},
        .node = step->node,
        .operands = operands,
    };

    if (plan->packs_each_run && !plan->tasks_pack) {
        om_pack_weights(plan, step->node, operands->in, operands->scratch,
                        (char *)operands->scratch + aligned_weight_bytes(plan));
    }
    for (int thread = 0; thread < step->threads; thread++) {
        om_scratch_of(&call, thread)->held_rows = -1;
    }
    return call;
}

static void run(const om_step *step, const om_operands *operands) {
    om_conv_call call = om_conv_begin(step, operands);
    om_parallel(step->threads, call.plan->tasks, call.plan->run_task, &call);
}

/* Everything that the packed bytes depend on. Each plan computes its scales anew, so they count by
 * value: two rows of them follow. */
typedef struct weights_key {
    uint64_t filter, side_filter;
    uint64_t algorithm, bf16, crossed, panel, groups, transposed;
    float scales[];
} weights_key;

static weights_key *make_key(const om_conv_plan *plan, const om_node *node, size_t *bytes) {
    *bytes = sizeof(weights_key) + 2 * (size_t)plan->channels * sizeof(float);
    weights_key *key = om_alloc(1, *bytes);
    if (!key) {
        return NULL;
    }
    const om_value *side = node->in[OM_CONV_SIDE_FILTER];
    *key = (weights_key){node->in[OM_CONV_FILTER]->tensor->id,
                         side ? side->tensor->id : 0,
                         (uintptr_t)plan->algorithm,
                         plan->bf16 != NULL,
                         plan->product.crossed,
                         (uint64_t)plan->kernels->panel,
                         (uint64_t)plan->groups,
                         plan->transposed};
    for (int row = 0; row < 2; row++) {
        const om_value *scale = node->in[row ? OM_CONV_SIDE_SCALE : OM_CONV_SCALE];
        for (int64_t c = 0; c < plan->channels; c++) {
            key->scales[row * plan->channels + c] = scale ? om_constant_floats(scale)[c] : 1;
        }
    }
    return key;
}

static om_status pack_constants(const om_conv_plan *plan, const om_node *node, float *packed) {
    const float *in[OM_MAX_NODE_INPUTS] = {0};
    for (size_t i = 0; i < OM_COUNT(packed_inputs); i++) {
        const om_value *value = node->in[packed_inputs[i]];
        in[packed_inputs[i]] = value ? value->tensor->data : NULL;
    }
    void *scratch = om_buffer_alloc(om_packing_scratch_bytes(plan));
    if (!scratch) {
        return OM_ERROR_MEMORY;
    }
    om_pack_weights(plan, node, in, packed, scratch);
    om_buffer_free(scratch, om_packing_scratch_bytes(plan));
    om_packing_done(node->in[OM_CONV_FILTER]);
    return OM_OK;
}

static om_status acquire_weights(const om_conv_plan *plan, om_weight_cache *cache, om_step *step) {
    size_t key_bytes = 0;
    weights_key *key = make_key(plan, step->node, &key_bytes);
    if (!key) {
        return OM_ERROR_MEMORY;
    }
    bool fresh = false;
    om_status status = om_weights_acquire(cache, key, key_bytes, om_conv_weight_bytes(plan),
                                          &step->weights, &fresh);
    om_free(key);
    return status == OM_OK && fresh ? pack_constants(plan, step->node, step->weights->data)
                                    : status;
}

static bool has_constant_weights(const om_node *node) {
    bool constant = true;
    for (size_t i = 0; i < OM_COUNT(packed_inputs); i++) {
        const om_value *value = node->in[packed_inputs[i]];
        constant = constant && (!value || value->tensor);
    }
    return constant;
}

static om_status prepare_conv(const om_cpu_settings *settings, om_step *step) {
    om_conv_plan *plan = om_alloc(1, sizeof *plan);
    if (!plan) {
        return OM_ERROR_MEMORY;
    }
    bool constant = has_constant_weights(step->node);
    *plan = om_conv_choose(step->node, settings, step->threads, !constant);
    step->state = plan;
    step->run = run;
    step->in_place = 1U << OM_CONV_RESIDUAL;
    om_conv_describe(plan, step);
    if (constant) {
        return acquire_weights(plan, step->cache, step);
    }
    step->scratch_bytes = aligned_weight_bytes(plan) + om_packing_scratch_bytes(plan);
    return OM_OK;
}

const om_step_entry om_conv_steps[] = {
    {&om_op_conv2d, prepare_conv},
    {&om_op_dense, prepare_conv},
    {&om_op_conv2d_input_grad, prepare_conv},
    {&om_op_conv2d_filter_grad, om_prepare_filter_grad},
    {0},
};
