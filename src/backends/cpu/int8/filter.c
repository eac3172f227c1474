#include "backends/cpu/int8/filter.h"

#include "core/error.h"
#include "core/memory.h"

typedef struct summary {
    int32_t positive, negative, crowded_pairs;
    bool has_headroom;
} summary;

typedef struct walk {
    const om_qconv_plan *plan;
    const om_value *filter;
    int8_t *rows; /* One for each thread. */
    summary *summaries;
    void *packed;
} walk;

/* One output channel's weights by tap and then by its merged group's input channel. */
static const int8_t *unfold(const walk *work, int64_t channel, int thread) {
    const om_qconv_plan *plan = work->plan;
    int64_t taps = plan->input.y.size * plan->input.x.size;
    int64_t inputs = plan->input.channels / plan->filter_groups;
    const int8_t *stored = (const int8_t *)work->filter->tensor->data + channel * inputs * taps;
    if (taps == 1 && inputs == plan->depth) {
        return stored;
    }
    int64_t merged = plan->filter_groups / plan->groups;
    int64_t first = channel / (plan->channels / plan->filter_groups) % merged * inputs;
    int8_t *row = work->rows + thread * om_byte_stride(plan->depth);
    memset(row, 0, (size_t)plan->depth);
    for (int64_t tap = 0; tap < taps; tap++) {
        for (int64_t c = 0; c < inputs; c++) {
            row[tap * merged * inputs + first + c] = stored[c * taps + tap];
        }
    }
    return row;
}

static summary summarize(const om_qconv_plan *plan, const int8_t *row) {
    summary found = {.has_headroom =
                         !plan->kernels->conv.needs_headroom || om_has_headroom(row, plan->depth)};
    for (int64_t i = 0; i < plan->depth; i++) {
        found.positive += row[i] > 0 ? row[i] : 0;
        found.negative -= row[i] < 0 ? row[i] : 0;
    }
    for (int64_t i = 0; !found.has_headroom && i < plan->depth; i += 2) {
        found.crowded_pairs += om_pair_is_crowded(row + i);
    }
    return found;
}

static void visit_panel(void *job, int64_t task, int thread) {
    const walk *work = job;
    const om_qconv_plan *plan = work->plan;
    int64_t panel = plan->kernels->conv.panel;
    for (int64_t c = task * panel; c < om_min(plan->channels, (task + 1) * panel); c++) {
        const int8_t *row = unfold(work, c, thread);
        if (work->packed) {
            plan->algorithm->pack(plan, c, row, work->packed);
        } else {
            work->summaries[c] = summarize(plan, row);
        }
    }
}

static om_status visit_channels(walk *work) {
    const om_qconv_plan *plan = work->plan;
    work->rows = om_alloc((size_t)plan->threads, (size_t)om_byte_stride(plan->depth));
    if (!work->rows) {
        return OM_ERROR_MEMORY;
    }
    om_parallel(plan->threads, om_ceil_div(plan->channels, plan->kernels->conv.panel), visit_panel,
                work);
    om_free(work->rows);
    return OM_OK;
}

static bool is_tame(const om_node *node, int64_t channel, int64_t largest_sum) {
    const om_qconv_finish *finish = &((const om_qconv_attrs *)node->attrs)->finish;
    double t = (double)largest_sum * fabsf(om_constant_floats(node->in[OM_QCONV_SCALE])[channel]) +
               fabsf(om_constant_floats(node->in[OM_QCONV_OFFSET])[channel]) +
               255.0 * fabsf(finish->residual_scale);
    double swished = 6 * t * fabsf(finish->swish_scale) + fabsf(finish->swish_offset);
    return fmax(t, swished) < 0x1p30;
}

om_status om_qconv_survey(om_qconv_plan *plan, const om_node *node, int32_t *weight_sums) {
    walk work = {plan, node->in[OM_QCONV_FILTER],
                 .summaries = om_alloc((size_t)plan->channels, sizeof(summary))};
    om_status status = work.summaries ? visit_channels(&work) : OM_ERROR_MEMORY;
    int64_t below = plan->input_zero;
    int64_t above = UINT8_MAX - below;
    int64_t crowded_in_panel = 0;
    plan->has_headroom = true;
    plan->tame = node->out->dtype == OM_U8;
    for (int64_t c = 0; status == OM_OK && c < plan->channels; c++) {
        const summary *found = &work.summaries[c];
        int64_t largest = om_max(above * found->positive + below * found->negative,
                                 below * found->positive + above * found->negative);
        weight_sums[c] = found->positive - found->negative;
        plan->largest_sum = om_max(plan->largest_sum, largest);
        plan->has_headroom = plan->has_headroom && found->has_headroom;
        crowded_in_panel =
            (c % plan->kernels->conv.panel ? crowded_in_panel : 0) + found->crowded_pairs;
        plan->crowded_pairs += found->crowded_pairs;
        plan->spare_rows = om_max(plan->spare_rows, om_min(crowded_in_panel, plan->depth / 4));
        plan->tame = plan->tame && is_tame(node, c, largest);
    }
    om_free(work.summaries);
    return status;
}

om_status om_qconv_pack(const om_qconv_plan *plan, const om_node *node, void *packed) {
    return visit_channels(&(walk){plan, node->in[OM_QCONV_FILTER], .packed = packed});
}
