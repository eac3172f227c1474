#include "backends/cpu/cpu.h"

#include "backends/cpu/joined.h"
#include "backends/cpu/separable_plan.h"
#include "backends/cpu/steps.h"
#include "core/arithmetic.h"
#include "core/error.h"
#include "core/memory.h"
#include "ops/channels.h"
#include "ops/conv.h"
#include "ops/discrete.h"
#include "ops/movement.h"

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
    bool rounds = device->precision == OM_PRECISION_BF16 && om_cpu_with_bf16(settings);
    device->settings = rounds ? om_cpu_with_bf16(settings) : settings;
    return OM_OK;
}

static bool has_precision(const om_device *device, om_precision precision) {
    return precision == OM_PRECISION_F32 || precision == OM_PRECISION_INT8 ||
           (precision == OM_PRECISION_BF16 && om_cpu_with_bf16(device->settings));
}

static bool supports_fused(const om_node *node) {
    if (node->op == &om_op_separable) {
        return om_separable_is_supported(node);
    }
    if (node->op == &om_op_channel_norm || node->op == &om_op_interleave) {
        return node->activation == OM_ACTIVATION_NONE;
    }
    bool is_gradient = om_takes_residual(node) || node->op == &om_op_conv2d_filter_grad;
    return om_is_conv(node) || (is_gradient && node->activation == OM_ACTIVATION_NONE);
}

/* Copying and converting take any type. */
static bool computes_in_f64(const om_node *node) {
    bool converts =
        node->op == &om_op_relayout || node->op == &om_op_reshape || node->op == &om_op_cast;
    return !converts && node->out->dtype == OM_F64;
}

static om_status prepare(const om_device *device, om_step *step) {
    if (computes_in_f64(step->node)) {
        return OM_FAIL(OM_ERROR_UNSUPPORTED,
                       "the cpu device computes in f32; only the reference device has f64");
    }
    static const om_step_entry *const families[] = {
        om_conv_steps,     om_discrete_steps,  om_loop_steps,    om_matmul_steps,
        om_movement_steps, om_pool_steps,      om_qconv_steps,   om_quantization_steps,
        om_softmax_steps,  om_separable_steps, om_channel_steps,
    };
    for (size_t i = 0; i < OM_COUNT(families); i++) {
        for (const om_step_entry *entry = families[i]; entry->op; entry++) {
            if (entry->op == step->node->op) {
                return entry->prepare(device->settings, step);
            }
        }
    }
    return OM_FAIL(OM_ERROR_UNSUPPORTED, "the cpu back end lacks %s", step->node->op->name);
}

const om_backend om_cpu_backend = {
    .name = "cpu",
    .image_layout = OM_NHWC,
    .runs_loops = true,
    .open = open_device,
    .has_precision = has_precision,
    .supports_fused = supports_fused,
    .prepare = prepare,
    .join = om_cpu_join,
};
