/* Timing a function step by step. */
#include "core/error.h"
#include "core/memory.h"
#include "ops/conv.h"
#include "ops/custom.h"
#include "ops/integer.h"
#include "ops/loop.h"
#include "ops/separable.h"
#include "runtime/function.h"

#include <stdio.h>

static const om_loop *loop_of(const om_step *step) {
    return step && step->node->op == &om_op_loop ? step->node->attrs : NULL;
}

static const char *side_of(const om_node *node) {
    if (node->op == &om_op_qconv) {
        static const char *const fused[2][2] = {{"", "+hard_swish"}, {"+add", "+add+hard_swish"}};
        const om_qconv_attrs *attrs = node->attrs;
        return fused[node->in[OM_QCONV_RESIDUAL] != NULL][attrs->finish.swish_scale != 0];
    }
    const char *side = om_is_conv(node)                        ? "+shortcut"
                       : node->op == &om_op_conv2d_filter_grad ? "+add"
                                                               : "";
    return node->in[OM_CONV_SIDE_INPUT] ? side : "";
}

static const char *name_of(const om_step *step) {
    const om_node *node = step->node;
    if (node->op != &om_op_separable) {
        return loop_of(step) ? loop_of(step)->summary : om_op_name(node);
    }
    if (!om_has_stage(node, OM_DEPTHWISE)) {
        return node->in[OM_SEPARABLE_RESIDUAL] ? "mul+conv2d+add"
               : node->in[OM_SEPARABLE_GATE]   ? "mul+conv2d"
                                               : "conv2d";
    }
    const char *stages = node->in[OM_SEPARABLE_RESIDUAL]  ? "conv2d+depthwise+conv2d+add"
                         : om_has_stage(node, OM_PROJECT) ? "conv2d+depthwise+conv2d"
                                                          : "conv2d+depthwise";
    return stages + (om_has_stage(node, OM_EXPAND) ? 0 : strlen("conv2d+"));
}

static void report_step(const om_step *step, double start_ms, double ms, om_profile_fn *report,
                        void *user) {
    const om_node *node = step->node;
    const om_loop *before = loop_of(step->prologue);
    const om_loop *after = loop_of(step->epilogue);
    const om_op *activation = om_activation_ops[node->activation];
    char op[4 * OM_NAME_BYTES];
    (void)snprintf(op, sizeof op, "%s%s%s%s%s%s%s%s%s", before ? before->summary : "",
                   before ? "+" : "", name_of(step), side_of(node),
                   om_takes_residual(node) && node->in[OM_CONV_RESIDUAL] ? "+add" : "",
                   activation ? "+" : "", activation ? activation->name : "", after ? "+" : "",
                   after ? after->summary : "");
    om_shape_text shape =
        om_shape_format(loop_of(step) ? &loop_of(step)->shape : &node->out->shape);
    om_step_profile profile = {.layer = node->name,
                               .op = op,
                               .kernel = step->kernel,
                               .shape = shape.text,
                               .flops = node->op->flops ? node->op->flops(node) : 0,
                               .start_ms = start_ms,
                               .ms = ms};
    report(&profile, user);
}

om_status om_function_profile(om_function *function, om_tensor *const *inputs,
                              om_profile_fn *report, void *user) {
    if (!report) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "om_function_profile: report is NULL");
    }
    om_lease lease;
    OM_TRY(om_function_lease(function, inputs, NULL, &lease));
    int count = lease.plan->graph.node_count;
    double *clock_ms = om_alloc((size_t)count + 1, sizeof *clock_ms);
    om_tensor **outputs = om_alloc((size_t)function->output_count, sizeof(om_tensor *));
    om_status status =
        clock_ms && outputs ? om_lease_run(&lease, inputs, outputs, clock_ms) : OM_ERROR_MEMORY;
    for (int i = 0; status == OM_OK && i < count; i++) {
        if (!lease.plan->steps[i].joined) {
            report_step(&lease.plan->steps[i], clock_ms[i] - clock_ms[0],
                        clock_ms[i + 1] - clock_ms[i], report, user);
        }
    }
    for (int i = 0; outputs && i < function->output_count; i++) {
        om_tensor_release(outputs[i]);
    }
    om_free(outputs);
    om_free(clock_ms);
    om_plan_cache_return(&function->plans, &lease);
    return status;
}
