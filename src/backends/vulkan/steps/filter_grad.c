/* The filter gradient. */
#include "backends/vulkan/steps/geometry.h"
#include "backends/vulkan/steps/search.h"
#include "backends/vulkan/steps/steps.h"
#include "ops/reduce.h"

static om_vk_geometry geometry_of(const om_node *node) {
    return om_vk_geometry_of(node->attrs, node->in[OM_CONV_INPUT], node->in[OM_CONV_RESULT_GRAD]);
}

static om_vk_dispatch with_operands(const om_node *node, const om_vk_geometry *of,
                                    om_vk_dispatch dispatch) {
    dispatch.in[0] = om_vk_value(node->in[OM_CONV_INPUT]);
    dispatch.in[1] = om_vk_value(node->in[OM_CONV_RESULT_GRAD]);
    dispatch.out[0] = om_vk_value(node->out);
    dispatch.flops = om_vk_conv_flops(of);
    om_vk_set_geometry(&dispatch, of);
    return dispatch;
}

void om_vk_build_filter_grad(om_vk_work *work, om_vk_choice choice) {
    om_vk_geometry of = geometry_of(work->node);
    om_vk_dispatch dispatch = with_operands(
        work->node, &of, (om_vk_dispatch){&om_vk_filter_grad_shader, .name = "f32_filter_grad"});
    om_vk_add_product(work, choice,
                      (om_vk_product){of.groups, of.group_outputs,
                                      om_vk_taps(&of) * of.group_inputs, om_vk_pixels(&of)},
                      &dispatch);
}

static void add_depthwise(om_vk_work *work, const om_vk_geometry *of) {
    enum { WANTED_THREADS = 1 << 18, LEAST_PIXELS = 32 };
    int64_t weights = om_shape_count(&work->node->out->shape);
    int64_t pixels =
        om_max(LEAST_PIXELS, om_ceil_div(om_vk_pixels(of), om_ceil_div(WANTED_THREADS, weights)));
    int64_t parts = om_max(1, om_ceil_div(om_vk_pixels(of), pixels));
    om_vk_dispatch dispatch =
        with_operands(work->node, of,
                      (om_vk_dispatch){&om_vk_depthwise_grad_shader, "f32_depthwise_grad",
                                       .groups = om_vk_groups(weights * parts),
                                       .arguments = {(int32_t)parts, (int32_t)pixels}});
    dispatch.out[0] = om_vk_reserve(work, OM_VK_SCRATCH, 16 * weights * parts);
    om_vk_add(work, &dispatch);
    om_vk_add_totals(work, OM_REDUCTION_SUM, dispatch.out[0], parts, om_vk_value(work->node->out));
}

static void add_filter_grad(om_vk_work *work) {
    const om_node *node = work->node;
    if (!om_vk_window_fits(work, &((const om_conv_attrs *)node->attrs)->window,
                           &node->in[OM_CONV_INPUT]->shape)) {
        return;
    }
    om_vk_geometry of = geometry_of(node);
    if (of.groups > 1 && of.group_inputs == 1) {
        add_depthwise(work, &of);
    } else {
        om_vk_add_best(work, &(om_vk_family){om_vk_build_filter_grad, &om_op_conv2d_filter_grad,
                                             .build_sample = om_vk_build_filter_grad});
    }
}

const om_vk_step_entry om_vk_filter_grad_steps[] = {{&om_op_conv2d_filter_grad, add_filter_grad},
                                                    {0}};
