#include "backends/cpu/conv_plan.h"

#include "backends/cpu/bf16/plans.h"
#include "backends/cpu/zeros.h"
#include "core/arithmetic.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static const om_conv_algorithm algorithms[] = {
    {.name = "direct", .plan = om_plan_direct},
    {.name = "strassen", .plan = om_plan_direct, .strassen = true},
    {.name = "stem", .plan = om_plan_stem},
    {.name = "depthwise", .plan = om_plan_depthwise},
    {.name = "winograd2", .plan = om_plan_winograd, .form = &om_winograd_forms[OM_WINOGRAD_2]},
    {.name = "winograd4", .plan = om_plan_winograd, .form = &om_winograd_forms[OM_WINOGRAD_4]},
    {.name = "polyphase2",
     .plan = om_plan_winograd,
     .form = &om_winograd_forms[OM_WINOGRAD_2_STRIDED]},
    {.name = "polyphase4",
     .plan = om_plan_winograd,
     .form = &om_winograd_forms[OM_WINOGRAD_4_STRIDED]},
    {.name = "subpixel8",
     .plan = om_plan_winograd,
     .form = &om_winograd_forms[OM_WINOGRAD_8_SPREAD]},
    {.name = "scatter", .plan = om_plan_scatter},
    {.name = "scatter_strassen", .plan = om_plan_scatter, .strassen = true},
    {.name = "sparse", .plan = om_plan_sparse},
    {.name = "diagonals", .plan = om_plan_diagonals},
    {.name = "skipping", .plan = om_plan_direct, .skips = true},
};

const om_conv_algorithm *om_conv_algorithm_at(int index) {
    return (size_t)index < OM_COUNT(algorithms) ? &algorithms[index] : NULL;
}

om_conv_source om_conv_source_of(const om_shape *shape, const om_window *window) {
    const int64_t *dims = shape->dims;
    om_window_axis one_tap = {.size = 1, .stride = 1, .dilation = 1};
    return window->rank == 0 ? (om_conv_source){1, 1, dims[OM_C], one_tap, one_tap}
                             : (om_conv_source){dims[OM_H], dims[OM_W], dims[OM_C], window->axes[0],
                                                window->axes[1]};
}

/* In training, a batch norm enlarges a faint channel together with the rounding error that
 * Strassen's algorithm brings it from its partner, most of all in narrow layers. Those also wait
 * for their activations, which its short products hide less well. Where it is crossed as well, it
 * saves no time at any width. */
static bool is_unfit_for_strassen(const om_conv_plan *plan) {
    const om_product *product = &plan->product;
    return plan->packs_each_run && product->strassen &&
           (product->crossed || om_min(product->depth, product->columns) < 128);
}

/* An image has faint detail on a large mean: in ResNet-50, rounding it costs more accuracy than all
 * of Winograd's sums do, and saves no time. In training, batch norms enlarge the error of the
 * larger forms to twice that of PyTorch's autocast. */
static bool is_too_coarse_in_bf16(const om_conv_plan *plan) {
    const om_winograd_form *form = plan->algorithm->form;
    return plan->bf16 && !plan->transposed &&
           (plan->input.channels <= 4 || (plan->packs_each_run && form && form->outputs > 2));
}

bool om_conv_skips_in_vain(const om_conv_plan *plan, const om_node *node) {
    /* With few pixels the weights' loads are the limit, and with few channels the lists' ends. */
    enum { LEAST_PIXELS = 12, LEAST_CHANNELS = 32 };
    return plan->algorithm->skips && (!om_is_rectified(node->in[OM_CONV_INPUT]) ||
                                      plan->images * plan->height * plan->width < LEAST_PIXELS ||
                                      plan->input.channels / plan->groups < LEAST_CHANNELS);
}

/* A network's weights do not stay in cache from one run to the next, so each layer also waits for
 * memory. Prefetching hides most of the shorter of the two times. */
double om_streaming_cycles(double cycles, size_t weight_bytes, int bytes_per_cycle, int threads) {
    const double threads_that_fill_the_bus = 4;
    const double unhidden = 0.25;
    double streaming =
        (double)weight_bytes / (bytes_per_cycle * fmin(threads, threads_that_fill_the_bus));
    return fmax(cycles, streaming) + unhidden * fmin(cycles, streaming);
}

/* Cycles for each byte that is packed. A Zen 5 transforms filters at twice the usual speed. Where
 * they are only copied, a panel's padding is only cleared. */
static double packing_cost(const om_conv_plan *plan, const om_cpu_settings *settings) {
    const double crossing = 0.25;
    const double clearing = 0.05;
    double filled = (double)plan->product.columns / (double)plan->product.strip_columns;
    double cost = !plan->pack_strip ? fmin(1, filled + clearing) : settings->has_adders ? 0.5 : 1;
    return cost + (plan->crosses ? crossing : 0);
}

static double total_cycles(const om_conv_plan *plan, const om_cpu_settings *settings) {
    double bytes = plan->packs_each_run ? (double)om_conv_weight_bytes(plan) : 0;
    double packing = packing_cost(plan, settings) * bytes / plan->threads;
    return packing + om_streaming_cycles(plan->cycles * (1 + plan->half_rate),
                                         om_conv_weight_bytes(plan), OM_STREAMED_BYTES,
                                         plan->threads);
}

om_conv_plan om_conv_sizes(const om_conv_attrs *attrs, const om_shape *input,
                           const om_shape *output, const om_cpu_settings *settings, int threads) {
    om_conv_source out = om_conv_source_of(output, &attrs->window);
    return (om_conv_plan){.images = output->dims[OM_N],
                          .height = out.height,
                          .width = out.width,
                          .channels = out.channels,
                          .groups = attrs->groups,
                          .input = om_conv_source_of(input, &attrs->window),
                          .spread_y = 1,
                          .spread_x = 1,
                          .kernels = settings->kernels,
                          .threads = threads,
                          .half_rate = settings->half_rate};
}

bool om_conv_is_forced(const om_conv_plan *plan, const om_cpu_settings *settings) {
    return settings->algorithm && plan->bf16 == settings->bf16 &&
           strcmp(settings->algorithm, plan->algorithm->name) == 0;
}

void om_conv_describe(const om_conv_plan *plan, om_step *step) {
    step->threads = (int)om_min(plan->threads, plan->tasks);
    step->thread_scratch_bytes = plan->thread_bytes;
    bool tiles = om_conv_has_tiles(plan);
    int rows = tiles                                        ? 32
               : plan->algorithm->plan == om_plan_depthwise ? 1
                                                            : om_product_tile_rows(&plan->product);
    if (plan->crosses && !plan->product.crossed) { /* A filter gradient. */
        rows = OM_BAND / OM_CROSSED_BAND_TILES;
    }
    bool skips = plan->algorithm->skips;
    (void)snprintf(step->kernel, sizeof step->kernel, "%s_%s%s_%dx%d_%s",
                   plan->bf16 ? "bf16" : "f32", plan->crosses ? "crossed_" : "",
                   plan->algorithm->name, skips ? OM_SKIPPING_ROWS : rows,
                   skips ? OM_SKIPPING_VECTORS * plan->kernels->lanes : plan->kernels->panel,
                   tiles ? "amx" : plan->kernels->isa);
}

/* Returns the spread. The padding may become negative. */
static int64_t transpose_axis(om_window_axis *axis) {
    int64_t spread = axis->stride;
    int64_t reach = (axis->size - 1) * axis->dilation;
    *axis = (om_window_axis){axis->size, 1, axis->dilation, reach - axis->pad_before,
                             reach - axis->pad_after};
    return spread;
}

/* Skipping crosses only where it finds few zeros, and a block is then of one image. That does not
 * repay packing on each run, or more passes over a late layer's weights. */
static bool is_unfit_for_crossing(const om_conv_plan *plan) {
    enum { LEAST_PIXELS = 100 };
    return plan->algorithm->skips &&
           (plan->packs_each_run || plan->height * plan->width < LEAST_PIXELS);
}

typedef enum way { CROSSED, PLAIN, IN_BF16, WAYS } way;

static bool plan_in_way(way how, om_conv_plan *plan, const om_node *node,
                        const om_cpu_settings *settings) {
    if (how == CROSSED) {
        plan->crosses = true;
        return om_cpu_can_cross(settings) && !is_unfit_for_crossing(plan) &&
               plan->algorithm->plan(plan) && plan->product.crossed;
    }
    return how == PLAIN ? plan->algorithm->plan(plan) : om_plan_bf16(plan, node, settings);
}

om_conv_plan om_conv_choose(const om_node *node, const om_cpu_settings *settings, int threads,
                            bool packs_each_run) {
    const om_conv_attrs *attrs = node->attrs;
    om_conv_plan sizes =
        om_conv_sizes(attrs, &node->in[OM_CONV_INPUT]->shape, &node->out->shape, settings, threads);
    sizes.packs_each_run = packs_each_run;
    if (node->op == &om_op_conv2d_input_grad) {
        sizes.transposed = true;
        sizes.spread_y = transpose_axis(&sizes.input.y);
        sizes.spread_x = transpose_axis(&sizes.input.x);
    }
    if (node->in[OM_CONV_SIDE_INPUT]) {
        sizes.side = om_conv_source_of(&node->in[OM_CONV_SIDE_INPUT]->shape, &attrs->side_window);
    }
    om_conv_plan best = {0};
    for (size_t i = 0; i < WAYS * OM_COUNT(algorithms); i++) {
        om_conv_plan plan = sizes;
        plan.algorithm = &algorithms[i / WAYS];
        if (!plan_in_way((way)(i % WAYS), &plan, node, settings)) {
            continue;
        }
        if (om_conv_is_forced(&plan, settings)) {
            return plan;
        }
        if (!is_unfit_for_strassen(&plan) && !is_too_coarse_in_bf16(&plan) &&
            !om_conv_skips_in_vain(&plan, node) &&
            (!best.algorithm || total_cycles(&plan, settings) < total_cycles(&best, settings))) {
            best = plan;
        }
    }
    return best;
}

om_product_weights om_conv_block_weights(const om_conv_call *call, int64_t matrix,
                                         const om_block *block) {
    const om_product *product = &call->plan->product;
    const float *weights = call->weights + matrix * om_conv_matrix_floats(call->plan);
    return (om_product_weights){
        .first_strip = weights + block->first_strip * product->strip_floats,
        .strips = block->strips,
        .columns = om_min(block->strips * product->strip_columns,
                          product->columns - block->first_strip * product->strip_columns),
        .upcoming = weights + block->next_strip * product->strip_floats,
        .first = block->first_strip,
    };
}
