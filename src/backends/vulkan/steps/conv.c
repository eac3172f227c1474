/* Convolution, the dense layer, and their input gradient. At a stride, the gradient is one
 * convolution for each phase of its pixels, by just the taps that reach them. */
#include "backends/vulkan/steps/geometry.h"
#include "backends/vulkan/steps/search.h"
#include "backends/vulkan/steps/steps.h"
#include "core/error.h"

#include <stdio.h>

enum { SCALED = OM_VK_AFTER_GEOMETRY, BIASED, HAS_RESIDUAL, ACTIVATION, IN_F16 };
enum { MOST_PHASES = 4096, SLOTS = 36 };

/* With where its weights are in the stored filter, as pack_filter.comp takes that. */
typedef struct phase {
    om_vk_geometry geometry;
    struct {
        int32_t first, group, taps[2], input, output;
    } stored;
} phase;

static bool is_gradient(const om_node *node) {
    return node->op == &om_op_conv2d_input_grad;
}

/* Gradients are often too small for f16. */
static bool is_in_f16(const om_vk_work *work) {
    return work->precision == OM_PRECISION_F16 && !is_gradient(work->node);
}

static phase forward_of(const om_node *node) {
    const om_value *filter = node->in[OM_CONV_FILTER];
    const om_value *sides[] = {node->in[OM_CONV_INPUT], node->out};
    phase own = {.geometry = om_vk_geometry_of(node->attrs, sides[is_gradient(node)],
                                               sides[!is_gradient(node)])};
    int64_t strides[OM_MAX_RANK] = {0};
    om_layout_strides(&filter->shape, filter->layout, strides);
    own.stored.group = (int32_t)strides[0] * own.geometry.group_outputs;
    own.stored.output = (int32_t)strides[0];
    own.stored.input = (int32_t)strides[1];
    own.stored.taps[0] = (int32_t)strides[2];
    own.stored.taps[1] = (int32_t)strides[3];
    return own;
}

static int32_t phase_count(const om_vk_axis *forward) {
    return (int32_t)om_min(forward->stride, forward->inputs);
}

/* The taps that reach result first are evenly spaced. Taken from the last, their inputs ascend. */
static void transpose_axis(phase *own, int index, int32_t first) {
    om_vk_axis was = own->geometry.axes[index];
    om_vk_axis *axis = &own->geometry.axes[index];
    *axis = (om_vk_axis){was.outputs, (int32_t)om_ceil_div(was.inputs - first, was.stride),
                         0,           1,
                         1,           0,
                         was.inputs,  first,
                         was.stride};
    int32_t tap_stride = own->stored.taps[index];
    for (int32_t tap = was.taps - 1, latest = 0; tap >= 0; tap--) {
        int32_t distance = first - was.origin - tap * was.dilation;
        if (distance % was.stride) {
            continue;
        }
        if (axis->taps == 0) {
            axis->origin = distance / was.stride;
            own->stored.first += tap * tap_stride;
        } else if (axis->taps == 1) {
            axis->dilation = distance / was.stride - axis->origin;
            own->stored.taps[index] = (tap - latest) * tap_stride;
        }
        latest = tap;
        axis->taps++;
    }
}

static phase transposed(phase own, int32_t y, int32_t x) {
    phase was = own;
    own.geometry.group_inputs = was.geometry.group_outputs;
    own.geometry.group_outputs = was.geometry.group_inputs;
    own.stored.input = was.stored.output;
    own.stored.output = was.stored.input;
    transpose_axis(&own, 0, y);
    transpose_axis(&own, 1, x);
    return own;
}

static om_vk_region pack(om_vk_work *work, const phase *own, bool winograd, bool in_f16) {
    const om_vk_geometry *of = &own->geometry;
    const om_value *filter = work->node->in[OM_CONV_FILTER];
    int32_t taps[] = {winograd ? 6 : of->axes[0].taps, winograd ? 6 : of->axes[1].taps};
    int64_t quads = (int64_t)of->groups * taps[0] * taps[1] * of->group_inputs *
                    om_ceil_div(of->group_outputs, 4);
    om_vk_dispatch dispatch = {
        &om_vk_pack_filter_shader,
        "pack_filter",
        .groups = om_vk_groups(quads),
        .constants = {0, in_f16, winograd},
        .arguments = {of->groups, taps[0], taps[1], of->group_inputs, of->group_outputs,
                      own->stored.first, own->stored.group, own->stored.taps[0],
                      own->stored.taps[1], own->stored.input, own->stored.output},
        .in = {om_vk_value(filter)},
        .out = {om_vk_reserve(work, filter->tensor ? OM_VK_PACKED : OM_VK_SCRATCH,
                              quads * (in_f16 ? 8 : 16))},
        .once = filter->tensor != NULL};
    om_vk_add(work, &dispatch);
    return dispatch.out[0];
}

static om_vk_dispatch finishing(const om_node *node, const om_vk_shader *shader, const char *name,
                                const om_vk_geometry *geometry) {
    om_value *const *in = node->in;
    om_vk_dispatch dispatch = {shader,
                               .constants = {[SCALED] = in[OM_CONV_SCALE] != NULL,
                                             in[OM_CONV_BIAS] != NULL,
                                             in[OM_CONV_RESIDUAL] != NULL,
                                             (int32_t)node->activation},
                               .in = {om_vk_value(in[OM_CONV_INPUT]),
                                      {0},
                                      om_vk_value(in[OM_CONV_SCALE]),
                                      om_vk_value(in[OM_CONV_BIAS]),
                                      om_vk_value(in[OM_CONV_RESIDUAL])},
                               .out = {om_vk_value(node->out)}};
    (void)snprintf(dispatch.name, sizeof dispatch.name, "%s", name);
    om_vk_set_geometry(&dispatch, geometry);
    return dispatch;
}

static void add_depthwise(om_vk_work *work, phase own) {
    int32_t channels = own.geometry.groups;
    double flops = om_vk_conv_flops(&own.geometry);
    own.geometry.groups = 1;
    own.geometry.group_outputs = channels;
    own.stored.output = own.stored.group;
    om_vk_region weights = pack(work, &own, false, false);
    own.geometry.group_inputs = channels;
    om_vk_dispatch dispatch =
        finishing(work->node, &om_vk_depthwise_shader, "f32_depthwise", &own.geometry);
    dispatch.groups = om_vk_groups(om_vk_pixels(&own.geometry) * om_ceil_div(channels, 4));
    dispatch.in[1] = weights;
    dispatch.flops = flops;
    om_vk_add(work, &dispatch);
}

static void add_direct(om_vk_work *work, const phase *own, om_vk_choice choice) {
    const om_vk_geometry *of = &own->geometry;
    const char *name = choice.accelerated ? "f16_matrices"
                       : is_in_f16(work)  ? "f16_direct"
                                          : "f32_direct";
    om_vk_dispatch dispatch =
        finishing(work->node, choice.accelerated ? &om_vk_conv_matrices_shader : &om_vk_conv_shader,
                  name, of);
    dispatch.constants[IN_F16] = is_in_f16(work);
    dispatch.in[1] = pack(work, own, false, is_in_f16(work));
    dispatch.flops = om_vk_conv_flops(of);
    om_vk_add_product(work, choice,
                      (om_vk_product){of->groups, om_vk_pixels(of), of->group_outputs,
                                      om_vk_taps(of) * of->group_inputs},
                      &dispatch);
}

/* The slots' products are a pointwise convolution with a group for each. */
static void add_winograd(om_vk_work *work, const phase *own, om_vk_choice choice) {
    const om_vk_geometry *of = &own->geometry;
    int64_t tiles =
        of->images * om_ceil_div(of->axes[0].outputs, 4) * om_ceil_div(of->axes[1].outputs, 4);
    om_vk_dispatch input = {
        &om_vk_winograd_input_shader, "f32_winograd_input",
        .groups = om_vk_groups(tiles * of->group_inputs),
        .in = {om_vk_value(work->node->in[OM_CONV_INPUT])},
        .out = {om_vk_reserve(work, OM_VK_SCRATCH, 4 * tiles * SLOTS * of->group_inputs)}};
    om_vk_set_geometry(&input, of);
    om_vk_add(work, &input);

    const om_vk_axis one = {1, 1, 1, 1, 1, 0, 1, 0, 1};
    om_vk_dispatch product = {&om_vk_conv_shader, "f32_winograd",
                              .in = {input.out[0], pack(work, own, true, false)},
                              .flops = om_vk_conv_flops(of)};
    product.out[0] = om_vk_reserve(work, OM_VK_SCRATCH, 4 * tiles * SLOTS * of->group_outputs);
    om_vk_set_geometry(
        &product,
        &(om_vk_geometry){(int32_t)tiles, SLOTS, of->group_inputs, of->group_outputs, {one, one}});
    om_vk_add_product(work, choice,
                      (om_vk_product){SLOTS, tiles, of->group_outputs, of->group_inputs}, &product);

    om_vk_dispatch output =
        finishing(work->node, &om_vk_winograd_output_shader, "f32_winograd_output", of);
    output.groups = om_vk_groups(tiles * of->group_outputs);
    output.in[0] = product.out[0];
    om_vk_add(work, &output);
    work->estimate *= 1.5;
}

static void add_phase(om_vk_work *work, phase own, om_vk_choice choice) {
    if (om_vk_is_depthwise(&own.geometry)) {
        add_depthwise(work, own);
    } else if (choice.winograd) {
        add_winograd(work, &own, choice);
    } else {
        add_direct(work, &own, choice);
    }
}

static void build(om_vk_work *work, om_vk_choice choice) {
    phase forward = forward_of(work->node);
    if (!is_gradient(work->node)) {
        add_phase(work, forward, choice);
        return;
    }
    for (int32_t y = 0; y < phase_count(&forward.geometry.axes[0]); y++) {
        for (int32_t x = 0; x < phase_count(&forward.geometry.axes[1]); x++) {
            add_phase(work, transposed(forward, y, x), choice);
        }
    }
}

static bool suits_winograd(const om_vk_geometry *of) {
    bool suits = of->groups == 1 && om_min(of->group_inputs, of->group_outputs) >= 16;
    for (const om_vk_axis *axis = of->axes; axis < of->axes + 2; axis++) {
        suits = suits && axis->taps == 3 && axis->stride == 1 && axis->dilation == 1;
    }
    return suits;
}

static void add_conv(om_vk_work *work) {
    const om_node *node = work->node;
    const om_value *images = is_gradient(node) ? node->out : node->in[OM_CONV_INPUT];
    if (!om_vk_window_fits(work, &((const om_conv_attrs *)node->attrs)->window, &images->shape)) {
        return;
    }
    om_vk_geometry of = forward_of(node).geometry;
    if (is_gradient(node) &&
        (int64_t)phase_count(&of.axes[0]) * phase_count(&of.axes[1]) > MOST_PHASES) {
        work->status = OM_FAIL(
            OM_ERROR_LIMIT,
            "on the vulkan device, the product of an input gradient's strides is at most %d",
            MOST_PHASES);
    } else if (om_vk_is_depthwise(&of)) {
        build(work, (om_vk_choice){0});
    } else {
        om_precision asked = work->precision;
        work->precision = is_in_f16(work) ? asked : OM_PRECISION_F32; /* Its known answer's too. */
        om_vk_add_best(work, &(om_vk_family){build, &om_op_conv2d, build,
                                             suits_winograd(&of) && !is_in_f16(work),
                                             is_in_f16(work) && work->gpu->matrix_side});
    }
}

const om_vk_step_entry om_vk_conv_steps[] = {
    {&om_op_conv2d, add_conv}, {&om_op_dense, add_conv}, {&om_op_conv2d_input_grad, add_conv}, {0}};
