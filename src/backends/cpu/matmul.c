/* The matrix product step. A task is a block of one result. Neither factor need be a constant, so
 * it packs both, a cache's worth at a time, and turns them over as it does. */
#include "ops/matmul.h"
#include "backends/cpu/product.h"
#include "backends/cpu/steps.h"
#include "backends/cpu/transpose.h"
#include "core/pool.h"

#include <stdio.h>

/* Columns are counted in groups that hold whole panels of every instruction set. */
enum { MOST_ROWS = 192, MOST_DEPTH = 256, GROUP_COLUMNS = 64, MOST_GROUPS = 16 };

/* A stride is 0 where the factor is repeated. */
typedef struct batch_axis {
    int64_t count, strides[2];
} batch_axis;

/* The axes from the last, and the matrices that they count. */
typedef struct batch {
    int rank;
    batch_axis axes[OM_MAX_BATCH_RANK];
    int64_t count;
} batch;

typedef struct matmul_plan {
    const om_cpu_kernels *kernels;
    bool transposed[2];
    int64_t strides[2]; /* Between a factor's rows, as they are stored. */
    int64_t rows, depth, columns;
    batch results, terms;
    int64_t block_rows, block_depth, block_columns, row_blocks, column_blocks;
} matmul_plan;

typedef struct job {
    const matmul_plan *plan;
    const om_operands *operands;
} job;

static int64_t offset_in(const batch *matrices, int64_t number, int factor) {
    int64_t offset = 0;
    for (int i = 0; i < matrices->rank; i++) {
        offset += number % matrices->axes[i].count * matrices->axes[i].strides[factor];
        number /= matrices->axes[i].count;
    }
    return offset;
}

static const float *element_at(const matmul_plan *plan, int factor, const float *matrix,
                               int64_t row, int64_t column) {
    int64_t stride = plan->strides[factor];
    return matrix + (plan->transposed[factor] ? column * stride + row : row * stride + column);
}

static void pack(const matmul_plan *plan, int factor, float *to, int64_t to_stride,
                 const float *from, int64_t rows, int64_t length) {
    (plan->transposed[factor] ? om_transpose_rows : plan->kernels->copy_rows)(
        to, to_stride, from, plan->strides[factor], rows, length);
}

static int64_t packed_row_floats(const matmul_plan *plan) {
    return plan->block_rows * om_scratch_stride(plan->block_depth);
}

/* Multiplies packed rows by up to a group of b's columns, which it packs into panels. */
static void multiply_group(const matmul_plan *plan, const om_activations *rows, const float *b,
                           int64_t depth, int64_t columns, const om_target *target, float *panels) {
    om_product product;
    om_product_init(&product, plan->kernels, false, depth, columns);
    int64_t panel = product.strip_columns;
    for (int64_t strip = 0; strip < product.strips; strip++) {
        float *to = panels + strip * product.strip_floats;
        int64_t width = om_min(panel, columns - strip * panel);
        if (width < panel) {
            memset(to, 0, (size_t)product.strip_floats * sizeof *to);
        }
        pack(plan, 1, to, panel, element_at(plan, 1, b, 0, strip * panel), depth, width);
    }
    om_product_weights weights = {
        .first_strip = panels, .strips = product.strips, .columns = columns, .upcoming = panels};
    om_product_run(&product, rows, &weights, target, panels + plan->block_depth * GROUP_COLUMNS,
                   &(om_lookahead){.walk.address = (uintptr_t)panels});
}

static void run_task(void *argument, int64_t task, int thread) {
    const job *work = argument;
    const matmul_plan *plan = work->plan;
    int64_t result = task / (plan->row_blocks * plan->column_blocks);
    int64_t row = task / plan->column_blocks % plan->row_blocks * plan->block_rows;
    int64_t column = task % plan->column_blocks * plan->block_columns;
    int64_t columns = om_min(plan->block_columns, plan->columns - column);
    float *packed = om_thread_scratch(work->operands, thread);
    om_activations rows = {.data = packed,
                           .rows = om_min(plan->block_rows, plan->rows - row),
                           .stride = om_scratch_stride(plan->block_depth)};
    om_target block = {.data = work->operands->out + (result * plan->rows + row) * plan->columns +
                               column,
                       .stride = plan->columns};
    for (int64_t term = 0; term < plan->terms.count; term++) {
        const float *factors[2];
        for (int i = 0; i < 2; i++) {
            factors[i] = work->operands->in[i] + offset_in(&plan->results, result, i) +
                         offset_in(&plan->terms, term, i);
        }
        for (int64_t k = 0; k < plan->depth; k += plan->block_depth) {
            int64_t depth = om_min(plan->block_depth, plan->depth - k);
            pack(plan, 0, packed, rows.stride, element_at(plan, 0, factors[0], row, k), rows.rows,
                 depth);
            for (int64_t c = 0; c < columns; c += GROUP_COLUMNS) {
                om_target target = om_target_at(&block, 0, c);
                multiply_group(plan, &rows, element_at(plan, 1, factors[1], k, column + c), depth,
                               om_min(GROUP_COLUMNS, columns - c), &target,
                               packed + packed_row_floats(plan));
            }
            block.residual = block.data;
        }
    }
}

static int64_t task_count(const matmul_plan *plan) {
    return plan->results.count * plan->row_blocks * plan->column_blocks;
}

static void run(const om_step *step, const om_operands *operands) {
    const matmul_plan *plan = step->state;
    if (plan->depth == 0 || plan->terms.count == 0) {
        memset(operands->out, 0, om_value_bytes(step->node->out));
    } else {
        om_parallel(step->threads, task_count(plan), run_task, &(job){plan, operands});
    }
}

/* A batch axis that only continues the rows or the depth joins them, for fewer, larger products. */
static void add_batch_axis(matmul_plan *plan, batch_axis axis, bool summed) {
    const int64_t *strides = axis.strides;
    batch *matrices = summed ? &plan->terms : &plan->results;
    if (!summed && matrices->rank == 0 && !plan->transposed[0] && strides[1] == 0 &&
        strides[0] == plan->rows * plan->strides[0]) {
        plan->rows *= axis.count;
    } else if (summed && plan->transposed[0] && !plan->transposed[1] &&
               strides[0] == plan->depth * plan->strides[0] &&
               strides[1] == plan->depth * plan->strides[1]) {
        plan->depth *= axis.count;
    } else {
        matrices->axes[matrices->rank++] = axis;
        matrices->count *= axis.count;
    }
}

static void measure(const om_node *node, matmul_plan *plan) {
    const om_shape *out = &node->out->shape;
    plan->rows = out->dims[out->rank - 2];
    plan->depth = om_matmul_depth(node);
    plan->columns = out->dims[out->rank - 1];
    plan->results.count = plan->terms.count = 1;
    int64_t floats[2];
    for (int i = 0; i < 2; i++) {
        const om_shape *shape = &node->in[i]->shape;
        plan->transposed[i] = ((const om_matmul_attrs *)node->attrs)->transposed[i];
        plan->strides[i] = shape->dims[shape->rank - 1];
        floats[i] = om_shape_product(shape, shape->rank - 2, shape->rank);
    }
    for (int back = 0; back < OM_MAX_BATCH_RANK; back++) {
        batch_axis axis = {.count = om_matmul_batch(node, back)};
        for (int i = 0; i < 2; i++) {
            int64_t length = om_batch_dim(&node->in[i]->shape, back);
            axis.strides[i] = length == 1 ? 0 : floats[i];
            floats[i] *= length;
        }
        if (axis.count != 1) {
            add_batch_axis(plan, axis, om_batch_dim(out, back) == 1);
        }
    }
}

static int64_t even_block(int64_t length, int64_t blocks, int64_t unit) {
    return om_round_up(om_ceil_div(length, blocks), unit);
}

/* Blocks as large as the cache allows, whose longer side is cut until the threads share them well.
 */
static void cut_blocks(matmul_plan *plan, int threads) {
    enum { LEAST_SIDE = GROUP_COLUMNS, PLENTY_PER_THREAD = 8 };
    int64_t depth = om_max(1, plan->depth);
    plan->block_depth = even_block(depth, om_ceil_div(depth, MOST_DEPTH), 1);
    int64_t down = om_ceil_div(plan->rows, MOST_ROWS);
    int64_t across = om_ceil_div(plan->columns, (int64_t)MOST_GROUPS * GROUP_COLUMNS);
    for (;;) {
        plan->block_rows = even_block(plan->rows, down, OM_TILE_ROWS);
        plan->block_columns = even_block(plan->columns, across, GROUP_COLUMNS);
        plan->row_blocks = om_ceil_div(plan->rows, plan->block_rows);
        plan->column_blocks = om_ceil_div(plan->columns, plan->block_columns);
        int64_t tasks = task_count(plan);
        if (tasks % threads == 0 || tasks >= (int64_t)threads * PLENTY_PER_THREAD ||
            om_max(plan->block_rows, plan->block_columns) <= LEAST_SIDE) {
            return;
        }
        ++*(plan->block_rows > plan->block_columns ? &down : &across);
    }
}

static om_status prepare_matmul(const om_cpu_settings *settings, om_step *step) {
    matmul_plan *plan = step->state = om_alloc(1, sizeof *plan);
    if (!plan) {
        return OM_ERROR_MEMORY;
    }
    plan->kernels = settings->kernels;
    measure(step->node, plan);
    cut_blocks(plan, step->threads);
    om_product product;
    om_product_init(&product, plan->kernels, false, plan->block_depth, GROUP_COLUMNS);
    int64_t floats = packed_row_floats(plan) + om_product_floats(&product) +
                     om_product_scratch_floats(&product, plan->block_rows, product.strips);
    step->thread_scratch_bytes = (size_t)floats * sizeof(float);
    step->threads = (int)om_min(step->threads, task_count(plan));
    step->run = run;
    (void)snprintf(step->kernel, sizeof step->kernel, "f32_matmul_%dx%d_%s", OM_TILE_ROWS,
                   plan->kernels->panel, plan->kernels->isa);
    return OM_OK;
}

const om_step_entry om_matmul_steps[] = {
    {&om_op_matmul, prepare_matmul},
    {0},
};
