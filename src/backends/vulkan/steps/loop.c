/* Fused loops. */
#include "ops/loop.h"
#include "backends/vulkan/steps/steps.h"

_Static_assert(OM_ELEMENTS <= 64, "an instruction of loop.comp has six bits for its code");

/* loop.comp's constants and terms. */
enum {
    ROWS = 1,
    WIDTH,
    RANK,
    REDUCED,
    INPUT_ORDERS,
    RESULT_ORDERS = 17,
    RESULTS = 21,
    INSTRUCTIONS = 25
};
enum { MOST_INPUTS = 12, OPERANDS = MOST_INPUTS + OM_VK_MOST_OUTPUTS };

/* The loop's axes from the innermost, with neighbours merged wherever all operands allow. */
typedef struct walk {
    int rank;
    int64_t dims[OM_MAX_RANK], strides[OPERANDS][OM_MAX_RANK];
    uint32_t reduced;
    int64_t kept, members;
} walk;

static const om_loop_limits small = {5, 6, 3};

om_loop_limits om_vk_loop_limits(const om_vk_gpu *gpu) {
    return gpu->properties.limits.maxPerStageDescriptorStorageBuffers >= OM_VK_MOST_BINDINGS
               ? (om_loop_limits){MOST_INPUTS, 24, OM_VK_MOST_OUTPUTS}
               : small;
}

static const om_vk_shader *shader_for(const om_loop *loop) {
    return loop->input_count <= small.inputs && loop->instruction_count <= small.instructions &&
                   loop->result_count <= small.results
               ? &om_vk_small_loop_shader
               : &om_vk_loop_shader;
}

static int64_t stride_along(const om_value *value, const om_shape *shape, int axis) {
    int own = value ? axis - (shape->rank - value->shape.rank) : -1;
    if (own < 0 || value->shape.dims[own] == 1) {
        return 0;
    }
    int64_t strides[OM_MAX_RANK];
    om_layout_strides(&value->shape, value->layout, strides);
    return strides[own];
}

static void add_axis(walk *along, const om_node *node, int axis) {
    const om_loop *loop = node->attrs;
    bool reduced = false;
    for (int i = 0; i < loop->result_count; i++) {
        reduced = reduced || (loop->results[i].reduction && node->outs[i]->shape.dims[axis] == 1);
    }
    int last = along->rank - 1;
    bool merges = last >= 0 && reduced == (along->reduced >> last & 1);
    for (int i = 0; i < OPERANDS; i++) {
        const om_value *value = i < MOST_INPUTS ? node->in[i] : node->outs[i - MOST_INPUTS];
        int64_t stride = along->strides[i][along->rank] = stride_along(value, &loop->shape, axis);
        merges = merges && stride == along->strides[i][last] * along->dims[last];
    }
    int64_t length = loop->shape.dims[axis];
    *(reduced ? &along->members : &along->kept) *= length;
    if (merges) {
        along->dims[last] *= length;
    } else {
        along->reduced |= (uint32_t)reduced << along->rank;
        along->dims[along->rank++] = length;
    }
}

static walk walk_of(const om_node *node) {
    const om_loop *loop = node->attrs;
    walk along = {.kept = 1, .members = 1};
    for (int position = loop->shape.rank - 1; position >= 0; position--) {
        int axis = om_axis_in_memory(loop->layout, position);
        if (loop->shape.dims[axis] != 1) {
            add_axis(&along, node, axis);
        }
    }
    return along;
}

static int32_t order_of(const walk *along, int operand) {
    const int64_t *strides = along->strides[operand];
    uint32_t order = 0;
    for (int axis = 0; axis < along->rank; axis++) {
        int inner = 0;
        for (int other = 0; other < along->rank; other++) {
            inner += strides[other] && strides[other] < strides[axis];
        }
        order |= strides[axis] ? (uint32_t)(axis + 1) << 4 * inner : 0;
    }
    return (int32_t)order;
}

static int width_of(const walk *along) {
    bool whole = along->rank && along->dims[0] % 4 == 0 && !(along->reduced & 1);
    for (int i = 0; i < OPERANDS; i++) {
        whole = whole && along->strides[i][0] <= 1;
    }
    return whole ? 4 : 1;
}

static int64_t power_of_two(int64_t at_least, int64_t most) {
    int64_t power = 1;
    while (power < at_least && power < most) {
        power *= 2;
    }
    return power;
}

static int32_t term_of(int term) {
    return term < OM_MAX_NODE_INPUTS ? term : term - OM_MAX_NODE_INPUTS + MOST_INPUTS;
}

static void write_program(const om_node *node, const walk *along, om_vk_dispatch *dispatch) {
    const om_loop *loop = node->attrs;
    int32_t *constants = dispatch->constants;
    for (int i = 0; i < MOST_INPUTS; i++) {
        dispatch->in[i] = om_vk_value(node->in[i]);
        constants[INPUT_ORDERS + i] = node->in[i] ? order_of(along, i) : -1;
    }
    for (int i = 0; i < OM_VK_MOST_OUTPUTS; i++) {
        const om_loop_result *result = &loop->results[i];
        dispatch->out[i] = om_vk_value(node->outs[i]);
        constants[RESULT_ORDERS + i] = order_of(along, MOST_INPUTS + i);
        constants[RESULTS + i] =
            node->outs[i] ? term_of(result->term) | result->reduction << 8 : -1;
    }
    for (int i = 0; i < loop->instruction_count; i++) {
        constants[INSTRUCTIONS + i] = loop->instructions[i].element;
        for (int j = 0; j < loop->instructions[i].arity; j++) {
            constants[INSTRUCTIONS + i] |= term_of(loop->instructions[i].terms[j]) << (6 + 6 * j);
        }
    }
}

void om_vk_add_totals(om_vk_work *work, int kind, om_vk_region partials, int64_t parts,
                      om_vk_region result) {
    int64_t count = (int64_t)(result.bytes / sizeof(float));
    int64_t rows = parts < 8 ? 1 : parts < 128 ? 8 : 64;
    om_vk_add(work, &(om_vk_dispatch){&om_vk_totals_shader, "f32_totals",
                                      .groups = om_vk_groups(count * rows),
                                      .constants = {0, kind, (int32_t)rows},
                                      .arguments = {(int32_t)count, (int32_t)parts},
                                      .in = {partials}, .out = {result}});
}

static void add_loop(om_vk_work *work) {
    enum { WANTED_GROUPS = 1024, LEAST_A_THREAD = 8, WHOLE_LINES = 16 };
    const om_loop *loop = work->node->attrs;
    if (!om_vk_fits(work,
                    om_shape_count(&loop->shape))) { /* Broadcasting may pass every operand. */
        return;
    }
    walk along = walk_of(work->node);
    int width = width_of(&along);
    int64_t columns = along.kept / width;
    int64_t most_rows =
        along.reduced & 1 ? OM_VK_THREADS : OM_VK_THREADS / power_of_two(columns, WHOLE_LINES);
    int64_t rows = along.members < LEAST_A_THREAD
                       ? 1
                       : om_min(most_rows, along.members < 512 ? 8 : OM_VK_THREADS);
    int64_t blocks = om_vk_groups(columns * rows);
    int64_t per_part =
        rows * om_max(LEAST_A_THREAD, om_ceil_div(along.members * blocks, rows * WANTED_GROUPS));
    per_part = om_min(per_part, om_max(1, along.members));
    int64_t parts = om_max(1, om_ceil_div(along.members, per_part));
    om_vk_dispatch dispatch = {shader_for(loop), "f32_loop", .groups = blocks * parts,
                               .constants = {[ROWS] = (int32_t)rows,
                                             [WIDTH] = width,
                                             [RANK] = along.rank,
                                             [REDUCED] = (int32_t)along.reduced},
                               .arguments = {[OM_MAX_RANK] = (int32_t)along.kept,
                                             (int32_t)along.members,
                                             (int32_t)blocks,
                                             (int32_t)per_part}};
    for (int axis = 0; axis < along.rank; axis++) {
        dispatch.arguments[axis] = (int32_t)along.dims[axis];
    }
    write_program(work->node, &along, &dispatch);
    for (int i = 0; i < loop->result_count; i++) {
        if (loop->results[i].reduction) {
            dispatch.out[i] = om_vk_reserve(work, OM_VK_SCRATCH, parts * along.kept * 16);
        }
    }
    om_vk_add(work, &dispatch);
    for (int i = 0; i < loop->result_count; i++) {
        if (loop->results[i].reduction) {
            om_vk_add_totals(work, loop->results[i].reduction, dispatch.out[i], parts,
                             om_vk_value(work->node->outs[i]));
        }
    }
}

const om_vk_step_entry om_vk_loop_steps[] = {{&om_op_loop, add_loop}, {0}};
