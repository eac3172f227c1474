/* The integer convolution's step: chooses a plan, finds or packs its weights, and runs its tasks.
 */
#include "backends/cpu/int8/filter.h"
#include "backends/cpu/packing.h"
#include "backends/cpu/steps.h"
#include "core/error.h"
#include "core/memory.h"

#include <stdio.h>

static const om_qconv_algorithm *const algorithms[] = {
    &om_qconv_bytes, &om_qconv_pairs,     &om_qconv_words, &om_qconv_winograd,
    &om_qconv_quads, &om_qconv_depthwise, &om_qconv_tiles};

const om_qconv_algorithm *om_qconv_algorithm_at(int index) {
    return (size_t)index < OM_COUNT(algorithms) ? algorithms[index] : NULL;
}

typedef struct state {
    om_qconv_plan plan;
    om_qconv_target target; /* But for the operands. Its three rows follow. */
} state;

static void run(const om_step *step, const om_operands *operands) {
    const state *own = step->state;
    om_qconv_call call = {&own->plan, (const uint8_t *)operands->in[OM_QCONV_INPUT],
                          step->weights->data, own->target, operands};
    call.target.residual = (const uint8_t *)operands->in[OM_QCONV_RESIDUAL];
    if (step->node->out->dtype == OM_F32) {
        call.target.floats = operands->out;
    } else {
        call.target.bytes = (uint8_t *)operands->out;
    }
    for (int thread = 0; thread < step->threads; thread++) {
        ((om_conv_scratch *)om_thread_scratch(operands, thread))->held_rows = -1;
    }
    om_parallel(step->threads, own->plan.tasks, own->plan.algorithm->run_task, &call);
}

static int64_t merged_groups(int64_t groups, int64_t inputs, int64_t outputs, int64_t width) {
    /* A depthwise filter is read as it is. */
    int64_t merged =
        inputs == groups && outputs == groups ? 1 : om_max(1, width * groups / outputs);
    while (groups % merged) {
        merged--;
    }
    return groups / merged;
}

static om_qconv_plan sizes_of(const om_node *node, const om_int8_kernels *kernels, int threads) {
    const om_qconv_attrs *attrs = node->attrs;
    om_conv_source in = om_conv_source_of(&node->in[OM_QCONV_INPUT]->shape, &attrs->conv.window);
    om_conv_source out = om_conv_source_of(&node->out->shape, &attrs->conv.window);
    int64_t groups = merged_groups(attrs->conv.groups, in.channels, out.channels, kernels->lanes);
    return (om_qconv_plan){
        .images = node->out->shape.dims[OM_N],
        .height = out.height,
        .width = out.width,
        .channels = out.channels,
        .input = in,
        .input_zero = (uint8_t)attrs->input_zero,
        .has_residual = node->in[OM_QCONV_RESIDUAL] != NULL,
        .kernels = kernels,
        .threads = threads,
        .filter_groups = attrs->conv.groups,
        .groups = groups,
        .places = out.channels,
        .tile_rows = kernels->conv.tile_rows,
        .depth =
            om_round_up(om_max(1, in.y.size * in.x.size * in.channels / groups), OM_QGEMM_DEPTH),
    };
}

static om_qconv_plan choose(const om_qconv_plan *sizes, const om_cpu_settings *settings) {
    const char *forced = settings->algorithm;
    /* The one processor with adders, Zen 5, streams models as small as these faster. */
    int streamed = settings->has_adders ? 8 : OM_STREAMED_BYTES;
    om_qconv_plan best = {0};
    for (size_t i = 0; i < OM_COUNT(algorithms); i++) {
        om_qconv_plan plan = *sizes;
        plan.algorithm = algorithms[i];
        if (!plan.algorithm->plan(&plan)) {
            continue;
        }
        if (forced && strcmp(forced, plan.algorithm->name) == 0) {
            return plan;
        }
        plan.cycles = om_streaming_cycles(plan.cycles * (1 + settings->half_rate),
                                          plan.weight_bytes, streamed, plan.threads);
        best = !best.algorithm || plan.cycles < best.cycles ? plan : best;
    }
    return best;
}

static om_status acquire_weights(const om_qconv_plan *plan, om_step *step) {
    const om_tensor *filter = step->node->in[OM_QCONV_FILTER]->tensor;
    const uint64_t key[] = {filter->id, (uintptr_t)plan->algorithm, (uintptr_t)plan->kernels,
                            (uint64_t)plan->filter_groups, plan->input.x.dilation == 1};
    bool fresh = false;
    OM_TRY(om_weights_acquire(step->cache, key, sizeof key, plan->weight_bytes, &step->weights,
                              &fresh));
    OM_TRY(fresh ? om_qconv_pack(plan, step->node, step->weights->data) : OM_OK);
    om_packing_done(step->node->in[OM_QCONV_FILTER]); /* The survey has read it in any case. */
    return OM_OK;
}

static state *make_state(const om_qconv_plan *plan, const om_node *node,
                         const int32_t *weight_sums) {
    size_t row = (size_t)om_round_up(plan->places + plan->kernels->conv.panel, OM_LINE_FLOATS);
    state *own = om_alloc(1, sizeof *own + OM_CACHE_LINE + 3 * row * sizeof(float));
    if (!own) {
        return NULL;
    }
    char *after = (char *)(own + 1);
    int32_t *start = (int32_t *)(after + -(uintptr_t)after % OM_CACHE_LINE);
    float *scale = (float *)(start + row);
    float *offset = scale + row;
    for (int64_t i = 0; i < plan->places; i++) {
        int64_t c = plan->algorithm->channel_at ? plan->algorithm->channel_at(plan, i) : i;
        start[i] = weight_sums[c] * (plan->byte_bias - plan->input_zero);
        scale[i] = om_constant_floats(node->in[OM_QCONV_SCALE])[c];
        offset[i] = om_constant_floats(node->in[OM_QCONV_OFFSET])[c];
    }
    *own = (state){*plan,
                   {.stride = plan->channels,
                    .start = start,
                    .scale = scale,
                    .offset = offset,
                    .finish = ((const om_qconv_attrs *)node->attrs)->finish,
                    .tame = plan->tame}};
    return own;
}

static void name_kernel(const om_qconv_plan *plan, om_step *step) {
    const om_int8_kernels *kernels = plan->kernels;

    int rows = (int)plan->tile_rows;
    int columns = kernels->conv.panel;
    if (plan->algorithm == &om_qconv_depthwise) {
        rows = OM_QDEPTHWISE_RUN;
        columns = kernels->lanes;
    } else if (plan->algorithm == &om_qconv_quads) {
        rows = 1;
        columns = 4 * kernels->lanes;
    }
    (void)snprintf(step->kernel, sizeof step->kernel, "u8_%s_%dx%d_%s", plan->algorithm->name, rows,
                   columns, plan->algorithm == &om_qconv_tiles ? "amx" : kernels->isa);
}

static om_status prepare(const om_cpu_settings *settings, om_step *step) {
    const om_node *node = step->node;
    om_qconv_plan plan = sizes_of(node, settings->int8, step->threads);
    int32_t *weight_sums = om_alloc((size_t)plan.channels, sizeof *weight_sums);
    if (weight_sums && om_qconv_survey(&plan, node, weight_sums) == OM_OK) {
        plan = choose(&plan, settings);
        step->state = make_state(&plan, node, weight_sums);
    }
    om_free(weight_sums);
    if (!plan.algorithm || !step->state) {
        return OM_ERROR_MEMORY;
    }
    step->run = run;
    step->in_place = node->out->dtype == OM_U8 ? OM_IN(OM_QCONV_RESIDUAL) : 0;
    step->threads = (int)om_min(plan.threads, plan.tasks);
    step->thread_scratch_bytes = plan.thread_bytes;
    name_kernel(&plan, step);
    return acquire_weights(&plan, step);
}

const om_step_entry om_qconv_steps[] = {{&om_op_qconv, prepare}, {0}};
