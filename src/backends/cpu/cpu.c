#include "backends/cpu/cpu.h"

#include "backends/cpu/steps.h"
#include "core/arithmetic.h"
#include "core/error.h"
#include "core/memory.h"
#include "ops/conv.h"
#include "ops/elementwise.h"
#include "ops/movement.h"
#include "ops/normalize.h"
#include "ops/pool.h"

#include <stdio.h>

om_status om_prepare_simple(const om_cpu_settings *settings, const char *name,
                            void (*run)(const om_step *, const om_operands *), om_step *step) {
    om_simple_state *state = om_alloc(1, sizeof *state);
    if (!state) {
        return OM_ERROR_MEMORY;
    }
    state->kernels = settings->kernels;
    step->state = state;
    step->run = run;
    (void)snprintf(step->kernel, sizeof step->kernel, "f32_%s_%s", name, settings->kernels->isa);
    return OM_OK;
}

static om_status open_device(om_device *device) {
    const om_cpu_settings *settings = NULL;
    OM_TRY(om_cpu_select(&settings));
    device->settings = settings;
    return OM_OK;
}

static bool supports_fused(const om_node *node) {
    return om_is_conv(node) || node->op == &om_op_add || node->op == &om_op_batch_norm;
}

static om_status prepare(const om_device *device, om_weight_cache *cache, om_step *step) {
    static const struct {
        const om_op *op;
        om_status (*prepare)(const om_cpu_settings *settings, om_step *step);
    } table[] = {
        {&om_op_max_pool2d, om_prepare_pool},       {&om_op_avg_pool2d, om_prepare_pool},
        {&om_op_add, om_prepare_elementwise},       {&om_op_relu, om_prepare_elementwise},
        {&om_op_reshape, om_prepare_elementwise},   {&om_op_relayout, om_prepare_relayout},
        {&om_op_batch_norm, om_prepare_batch_norm}, {&om_op_softmax, om_prepare_softmax},
    };
    if (om_is_conv(step->node)) {
        return om_prepare_conv(device->settings, cache, step);
    }
    for (size_t i = 0; i < OM_COUNT(table); i++) {
        if (table[i].op == step->node->op) {
            return table[i].prepare(device->settings, step);
        }
    }
    return OM_FAIL(OM_ERROR_UNSUPPORTED, "the cpu back end lacks %s", step->node->op->name);
}

const om_backend om_cpu_backend = {
    .name = "cpu",
    .image_layout = OM_NHWC,
    .open = open_device,
    .supports_fused = supports_fused,
    .prepare = prepare,
};
