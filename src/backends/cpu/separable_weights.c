/* Packs a separable node's filters, or finds them packed. */
#include "backends/cpu/packing.h"
#include "backends/cpu/separable_plan.h"
#include "core/error.h"

#include <string.h>

typedef struct packing {
    const om_separable_plan *plan;
    const om_node *node;
    float *packed;
} packing;

static void pack_columns(const packing *work, om_stage stage, int64_t column, int64_t count,
                         int64_t width, float *to) {
    om_value *const *in = work->node->in;
    om_pack_columns(work->plan->kernels, in[om_stage_input(stage, OM_STAGE_FILTER)],
                    in[om_stage_input(stage, OM_STAGE_SCALE)], column, count, width, to);
}

static void pack_panel(void *job, int64_t index, int thread) {
    (void)thread;
    const packing *work = job;
    const om_separable_plan *plan = work->plan;
    int64_t panel = plan->kernels->panel;
    int64_t count = om_min(panel, plan->wide.channels - index * panel);
    float *to = work->packed + index * om_separable_panel_floats(plan);
    if (plan->expands) {
        pack_columns(work, OM_EXPAND, index * panel, count,
                     om_round_up(count, plan->kernels->lanes), to);
    }
    if (plan->depthwise) {
        pack_columns(work, OM_DEPTHWISE, index * panel, count, panel, to + plan->depth * panel);
    }
}

static void pack_strip(void *job, int64_t index, int thread) {
    (void)thread;
    const packing *work = job;
    const om_separable_plan *plan = work->plan;
    int64_t column = index * plan->kernels->panel;
    int64_t count = om_separable_strip_columns(plan, column);
    pack_columns(work, OM_PROJECT, column, count, om_round_up(count, plan->kernels->lanes),
                 work->packed + om_separable_strip_offset(plan, column));
}

/* Everything that the packed bytes depend on. The stages' scales follow, by value. */
typedef struct weights_key {
    uint64_t op, panel, lanes, filters[OM_STAGES];
    float scales[];
} weights_key;

static weights_key *make_key(const om_separable_plan *plan, const om_node *node, size_t *bytes) {
    const om_separable_attrs *attrs = node->attrs;
    *bytes = sizeof(weights_key);
    for (om_stage stage = 0; stage < OM_STAGES; stage++) {
        *bytes += (size_t)attrs->stages[stage].channels * sizeof(float);
    }
    weights_key *key = om_alloc(1, *bytes);
    if (!key) {
        return NULL;
    }
    key->op = (uintptr_t)node->op;
    key->panel = (uint64_t)plan->kernels->panel;
    key->lanes = (uint64_t)plan->kernels->lanes;
    float *next = key->scales;
    for (om_stage stage = 0; stage < OM_STAGES; stage++) {
        const om_value *filter = node->in[om_stage_input(stage, OM_STAGE_FILTER)];
        const om_value *scale = node->in[om_stage_input(stage, OM_STAGE_SCALE)];
        key->filters[stage] = filter ? filter->tensor->id : 0;
        for (int64_t c = 0; c < attrs->stages[stage].channels; c++) {
            *next++ = scale ? om_constant_floats(scale)[c] : 1;
        }
    }
    return key;
}

om_status om_separable_acquire_weights(const om_separable_plan *plan, om_step *step) {
    size_t key_bytes = 0;
    weights_key *key = make_key(plan, step->node, &key_bytes);
    if (!key) {
        return OM_ERROR_MEMORY;
    }
    const om_cpu_kernels *kernels = plan->kernels;
    int64_t columns = plan->projects ? om_round_up(plan->channels, kernels->lanes) : 0;
    size_t bytes = (size_t)om_separable_strip_offset(plan, columns) * sizeof(float);
    bool fresh = false;
    om_status status =
        om_weights_acquire(step->cache, key, key_bytes, bytes, &step->weights, &fresh);
    om_free(key);
    if (status == OM_OK && fresh) {
        packing work = {plan, step->node, step->weights->data};
        int64_t strips = om_max(1, om_ceil_div(columns - kernels->lanes, kernels->panel));
        om_parallel(step->threads, plan->panels, pack_panel, &work);
        om_parallel(step->threads, plan->projects ? strips : 0, pack_strip, &work);
        om_packing_done(step->node->in[om_stage_input(om_last_stage(plan), OM_STAGE_FILTER)]);
    }
    return status;
}
