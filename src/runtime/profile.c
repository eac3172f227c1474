/* Timing a function step by step. */
#include "core/error.h"
#include "core/memory.h"
#include "core/options.h"
#include "ops/conv.h"
#include "ops/custom.h"
#include "ops/integer.h"
#include "ops/loop.h"
#include "ops/separable.h"
#include "runtime/function.h"

#include <fnmatch.h>
#include <stdio.h>

OM_ENDS_WITH(om_step_filter, reserved);

static const om_loop *loop_of(const om_node *node) {
    return node && node->op == &om_op_loop ? node->attrs : NULL;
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

static const char *name_of(const om_node *node) {
    if (node->op != &om_op_separable) {
        return loop_of(node) ? loop_of(node)->summary : om_op_name(node);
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

void om_report_step(const om_interval *step, om_profile_fn *report, void *user) {
    const om_node *node = step->node;
    const om_loop *before = loop_of(step->prologue);
    const om_loop *after = loop_of(step->epilogue);
    const om_op *activation = om_activation_ops[node->activation];
    char op[4 * OM_NAME_BYTES];
    (void)snprintf(op, sizeof op, "%s%s%s%s%s%s%s%s%s", before ? before->summary : "",
                   before ? "+" : "", name_of(node), side_of(node),
                   om_takes_residual(node) && node->in[OM_CONV_RESIDUAL] ? "+add" : "",
                   activation ? "+" : "", activation ? activation->name : "", after ? "+" : "",
                   after ? after->summary : "");
    om_shape_text shape =
        om_shape_format(loop_of(node) ? &loop_of(node)->shape : &node->out->shape);
    om_step_profile profile = {.layer = node->name,
                               .op = op,
                               .kernel = step->kernel,
                               .shape = shape.text,
                               .flops = step->flops,
                               .start_ms = step->start_ms,
                               .ms = step->ms,
                               .kind = step->kind};
    report(&profile, user);
}

om_status om_function_profile(om_function *function, om_tensor *const *inputs,
                              om_profile_fn *report, void *user) {
    if (!report) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "om_function_profile: report is NULL");
    }
    om_lease lease;
    OM_TRY(om_function_lease(function, inputs, NULL, &lease));
    om_timeline timeline = {0};
    om_tensor **outputs = om_alloc((size_t)function->output_count, sizeof(om_tensor *));
    om_status status = outputs ? om_lease_run(&lease, inputs, outputs, &timeline) : OM_ERROR_MEMORY;
    for (int i = 0; status == OM_OK && i < timeline.count; i++) {
        om_report_step(&timeline.items[i], report, user);
    }
    for (int i = 0; outputs && i < function->output_count; i++) {
        om_tensor_release(outputs[i]);
    }
    om_free(outputs);
    om_free(timeline.items);
    om_plan_cache_return(&function->plans, &lease);
    return status;
}

om_status om_step_counts(const om_step_profile *step, const om_step_filter *filter, bool *counts) {
    om_step_filter read;
    OM_TRY(om_options_read(&read, sizeof read, filter));
    OM_TRY(om_options_check_reserved(read.reserved));
    if (!step || !counts || (unsigned)read.count > OM_COUNT_ALL) {
        return OM_FAIL(OM_ERROR_ARGUMENT,
                       "om_step_counts: step or counts is NULL, or the filter's count is unknown");
    }
    *counts = read.count == OM_COUNT_ALL || step->kind == OM_STEP_COMPUTE ||
              (read.count == OM_COUNT_QUANTIZATION && step->kind == OM_STEP_QUANTIZATION);
    for (const char *const *glob = read.exclude; glob && *glob; glob++) {
        *counts = *counts && fnmatch(*glob, step->layer, 0) != 0 &&
                  fnmatch(*glob, step->op, 0) != 0 && fnmatch(*glob, step->kernel, 0) != 0;
    }
    return OM_OK;
}
