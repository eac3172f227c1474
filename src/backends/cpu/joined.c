#include "backends/cpu/joined.h"

#include "backends/cpu/conv_plan.h"
#include "backends/cpu/loop_run.h"
#include "core/arithmetic.h"
#include "core/error.h"

enum { MOST_RANGES = 8 };

/* A task is a run of row blocks, with its own part of the epilogue's totals. */
typedef struct job {
    om_conv_call conv;
    om_loop_call prologue, epilogue; /* No plan where there is none. */
    int64_t tasks;
} job;

static int64_t task_count(const om_conv_plan *plan) {
    enum { TASKS_PER_THREAD = 64 };
    return plan->threads > 1
               ? om_min(plan->blocks.row_blocks, (int64_t)plan->threads * TASKS_PER_THREAD)
               : 1;
}

typedef struct ranges {
    om_lookahead items[MOST_RANGES];
    int count;
    int64_t floats;
} ranges;

/* Steps in place name one range twice. */
static void add_range(ranges *list, const float *data, int64_t per_row, const om_block *rows) {
    uintptr_t first = (uintptr_t)(data + rows->first_row * per_row);
    for (int i = 0; i < list->count; i++) {
        if (list->items[i].walk.address == first) {
            return;
        }
    }
    if (list->count < MOST_RANGES) {
        int64_t floats = rows->rows * per_row;
        list->items[list->count++] =
            (om_lookahead){{first, 0}, first + (uintptr_t)floats * sizeof(float), NULL};
        list->floats += floats;
    }
}

static void add_streams(ranges *list, const om_loop_call *loop, const float *except,
                        const om_block *rows) {
    for (int s = 0; loop->plan && s < loop->plan->stream_count; s++) {
        const om_loop_stream *stream = &loop->plan->streams[s];
        int result = stream->operand - OM_FIRST_RESULT;
        const float *data = result < 0 ? loop->operands->in[s] : loop->operands->outs[result];
        if (stream->is_full && data != except) {
            add_range(list, data, loop->plan->dims[1], rows);
        }
    }
}

/* What this block's epilogue and the next block will wait for, as far as there is time. */
static void look_ahead(const job *work, const om_block *now, const om_block *next, ranges *list) {
    const om_conv_plan *plan = work->conv.plan;
    const om_target *target = &work->conv.target;
    add_streams(list, &work->epilogue, target->data, now);
    add_streams(list, &work->prologue, NULL, next);
    if (plan->reads_rows && !work->prologue.plan && plan->input.channels >= plan->channels) {
        add_range(list, work->conv.input, plan->input.channels, next);
    }
    if (plan->reads_rows && plan->side.channels) {
        add_range(list, work->conv.input, plan->input.channels, next);
        add_range(list, work->conv.side_input, plan->side.channels, next);
    }
    add_range(list, target->residual ? target->residual : target->data, plan->channels, next);
    int64_t fetches = plan->product.strips * om_product_fetches(&plan->product, now->rows);
    for (int i = 0; i < list->count; i++) {
        list->items[i].walk.step = om_lookahead_over(NULL, list->floats, fetches).walk.step;
        list->items[i].then = i + 1 < list->count ? &list->items[i + 1] : NULL;
    }
}

static void run_loop(const om_loop_call *loop, const om_block *rows, int64_t part, float *scratch) {
    if (loop->plan) {
        om_loop_region region = {{rows->first_row},
                                 {rows->first_row + rows->rows, loop->plan->dims[1]}};
        om_loop_run(loop, &region, part, scratch);
    }
}

static void run_task(void *argument, int64_t task, int thread) {
    const job *work = argument;
    om_conv_call conv = work->conv;
    const om_blocks *blocks = &conv.plan->blocks;
    float *scratch =
        (float *)((char *)om_thread_scratch(conv.operands, thread) + conv.plan->thread_bytes);
    if (work->epilogue.plan) {
        om_loop_clear(&work->epilogue, task);
    }
    int64_t end = blocks->row_blocks * (task + 1) / work->tasks;
    bool goes_on = om_first_choice_of(conv.plan->threads, work->tasks, task) ==
                   om_first_choice_of(conv.plan->threads, work->tasks, task + 1);
    for (int64_t index = blocks->row_blocks * task / work->tasks; index < end; index++) {
        om_block now = om_block_of(blocks, index * blocks->strip_blocks);
        om_block next = index + 1 < end || goes_on
                            ? om_block_of(blocks, (index + 1) * blocks->strip_blocks)
                            : (om_block){0};
        ranges list = {0};
        look_ahead(work, &now, &next, &list);
        conv.lookahead = list.items;
        run_loop(&work->prologue, &now, 0, scratch);
        for (int64_t strips = 0; strips < blocks->strip_blocks; strips++) {
            conv.plan->run_task(&conv, index * blocks->strip_blocks + strips, thread);
        }
        run_loop(&work->epilogue, &now, task, scratch);
    }
}

static void run(const om_step *step, const om_operands *operands) {
    job work = {.conv = om_conv_begin(step, operands), .tasks = task_count(step->state)};
    if (step->prologue) {
        work.prologue = (om_loop_call){step->prologue->state, operands->prologue, NULL};
    }
    if (step->epilogue) {
        const om_loop_plan *plan = step->epilogue->state;
        char *end = (char *)operands->scratch + step->scratch_bytes;
        work.epilogue =
            (om_loop_call){plan, operands->epilogue, (double *)(end - om_loop_total_bytes(plan))};
    }
    om_parallel(step->threads, work.tasks, run_task, &work);
    if (step->epilogue) {
        om_loop_conclude(&work.epilogue);
    }
}

/* Whether the loop's rows are these, and each of its streams that it shares with the convolution
 * lies as the convolution's rows do. */
static bool walks_rows(const om_loop_plan *loop, const om_node *node, const om_node *conv,
                       int64_t rows, int64_t channels) {
    bool fits = loop->rank == 2 && loop->dims[0] == rows && loop->dims[1] == channels;
    for (int s = 0; fits && s < loop->stream_count; s++) {
        int result = loop->streams[s].operand - OM_FIRST_RESULT;
        const om_value *value = result < 0 ? node->in[s] : node->outs[result];
        if (value == conv->out || (result >= 0 && (value == conv->in[OM_CONV_INPUT] ||
                                                   value == conv->in[OM_CONV_SIDE_INPUT]))) {
            fits = loop->streams[s].is_full && loop->streams[s].strides[0] == channels;
        }
    }
    return fits;
}

/* A mask of reader's inputs that writer makes. */
static uint32_t inputs_from(const om_node *reader, const om_node *writer) {
    uint32_t mask = 0;
    for (int i = 0; i < OM_MAX_NODE_INPUTS; i++) {
        mask |= reader->in[i] && reader->in[i]->producer == writer ? OM_IN(i) : 0;
    }
    return mask;
}

/* Plans the loop anew, by pixels, and takes it on if it fits. */
static om_status take_on(om_step *step, om_step *loop, int64_t channels, int64_t most_totals) {
    const om_conv_plan *conv = step->state;
    om_loop_plan *plan = om_loop_plan_make(loop->node, conv->kernels, 1, true);
    if (!plan) {
        return OM_ERROR_MEMORY;
    }
    if (plan->total_length > most_totals ||
        !walks_rows(plan, loop->node, step->node, conv->images * conv->height * conv->width,
                    channels)) {
        om_free(plan);
        return OM_OK;
    }
    plan->parts = task_count(conv);
    om_free(loop->state);
    loop->state = plan;
    loop->joined = true;
    loop->scratch_bytes = loop->thread_scratch_bytes = 0;
    step->run = run;
    step->scratch_bytes = om_align(step->scratch_bytes, OM_CACHE_LINE) + om_loop_total_bytes(plan);
    step->thread_scratch_bytes =
        (size_t)om_max((int64_t)step->thread_scratch_bytes,
                       (int64_t)(conv->thread_bytes + om_loop_thread_bytes(plan)));
    return OM_OK;
}

om_status om_cpu_join(om_step *step, om_step *before, om_step *after) {
    const om_node *node = step->node;
    const om_conv_plan *plan = om_takes_residual(node) ? step->state : NULL;
    /* Threads that share few row blocks by their columns would be left idle. */
    if (!plan || !plan->writes_rows || plan->blocks.row_blocks < 4 * (int64_t)plan->threads - 3) {
        return OM_OK;
    }
    uint32_t rows = OM_IN(OM_CONV_INPUT) |
                    (plan->side.channels == plan->input.channels ? OM_IN(OM_CONV_SIDE_INPUT) : 0);
    uint32_t made = before ? inputs_from(node, before->node) : 0;
    if (plan->reads_rows && made && !(made & ~rows)) {
        OM_TRY(take_on(step, before, plan->input.channels, 0));
        step->prologue = before->joined ? before : NULL;
    }
    if (after && inputs_from(after->node, node) &&
        !(step->prologue && inputs_from(after->node, step->prologue->node))) {
        OM_TRY(take_on(step, after, plan->channels, plan->channels));
        step->epilogue = after->joined ? after : NULL;
    }
    return OM_OK;
}
