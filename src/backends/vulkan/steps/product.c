#include "backends/vulkan/steps/product.h"

#include "core/error.h"

#include <math.h>
#include <stdio.h>

enum {
    THREADS,
    ACROSS,
    ROW_PARTS,
    COLUMN_PARTS,
    STEP,
    CONCLUDES,
    BATCHES,
    ROWS,
    COLUMNS,
    DEPTH,
    DOWN,
    SIDE
};

/* Threads, or subgroups, and the parts of each. */
typedef struct tile {
    int32_t down, across, row_parts, column_parts, step;
} tile;

static const tile register_tiles[OM_VK_TILES] = {
    {16, 16, 2, 2, 8}, {16, 8, 2, 2, 16}, {16, 16, 1, 1, 16},
    {8, 16, 2, 1, 16}, {8, 16, 1, 1, 32}, {8, 8, 1, 1, 16},
};
static const tile matrix_tiles[OM_VK_TILES] = {
    {4, 2, 2, 4, 32}, {4, 1, 2, 4, 32}, {2, 2, 2, 2, 32},
    {2, 2, 2, 4, 32}, {2, 2, 1, 2, 64}, {2, 2, 1, 1, 64},
};

typedef struct cut {
    tile of;
    int64_t rows, columns, threads, shared_bytes;
    int64_t tiles, splits, split_depth;
} cut;

static cut cut_of(const om_vk_gpu *gpu, om_vk_choice choice, om_vk_product product,
                  bool by_matrices) {
    /* A longer sum loses accuracy, and keeps its group running for too long. */
    enum { MOST_DEPTH = 8192, LEAST_STEPS = 2 };
    static const int64_t wanted_groups[OM_VK_SPREADS] = {1, 128, 384, 1024};
    cut own = {.of = (by_matrices ? matrix_tiles : register_tiles)[choice.tile]};
    int64_t side = by_matrices ? gpu->matrix_side : 4;
    int64_t units = (int64_t)own.of.down * own.of.across;
    own.rows = side * own.of.down * own.of.row_parts;
    own.columns = side * own.of.across * own.of.column_parts;
    own.threads = units * (by_matrices ? gpu->info.subgroup_size : 1);
    own.shared_bytes = by_matrices
                           ? 2 * (own.rows * (own.of.step + 8) + own.of.step * (own.columns + 8)) +
                                 4 * units * side * side
                           : 4 * (own.rows * (own.of.step + 4) + own.of.step * (own.columns + 4));
    own.tiles = product.batches * om_ceil_div(product.rows, own.rows) *
                om_ceil_div(product.columns, own.columns);
    int64_t steps = om_max(1, om_ceil_div(product.depth, own.of.step));
    int64_t splits =
        om_min(wanted_groups[choice.spread] / om_max(1, own.tiles), steps / LEAST_STEPS);
    splits = om_max(om_max(1, splits), om_ceil_div(product.depth, MOST_DEPTH));
    own.split_depth = om_ceil_div(steps, splits) * own.of.step;
    own.splits = om_ceil_div(steps * own.of.step, own.split_depth);
    return own;
}

/* In multiply-adds of one of a GPU's units, of which it guesses the number. */
static double estimate(const om_vk_gpu *gpu, const cut *own, om_vk_product product) {
    const double per_load = 24;
    const double per_partial = 60;
    const double per_dispatch = 4e5;
    double units = gpu->properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU ? 128
                   : gpu->info.software                                               ? 1
                                                                                      : 8;
    double per_group =
        (double)(own->split_depth + 16) *
        ((double)(own->rows * own->columns) + per_load * (double)(own->rows + own->columns));
    double partials = (double)(own->splits * product.batches * product.rows * product.columns);
    return fmax(1, (double)(own->tiles * own->splits) / units) * per_group + per_dispatch +
           (own->splits > 1 ? per_dispatch + per_partial * partials / units : 0);
}

static void add_conclusion(om_vk_work *work, om_vk_dispatch product, om_vk_region partials,
                           int64_t count) {
    const tile *least = &register_tiles[OM_VK_TILES - 1];
    const int32_t alike[] = {0, least->across, 1, 1, least->step, true};
    memcpy(product.constants, alike, sizeof alike); /* So that all tiles share its pipeline. */
    product.constants[DOWN] = least->down;
    product.constants[SIDE] = product.arguments[1] = 0;
    product.shader =
        product.shader == &om_vk_conv_matrices_shader ? &om_vk_conv_shader : product.shader;
    product.groups = om_vk_groups(count);
    product.in[0] = partials;
    product.flops = 0;
    (void)snprintf(product.name, sizeof product.name, "sum_splits");
    om_vk_add(work, &product);
}

void om_vk_add_product(om_vk_work *work, om_vk_choice choice, om_vk_product product,
                       const om_vk_dispatch *dispatch) {
    const VkPhysicalDeviceLimits *limits = &work->gpu->properties.limits;
    cut own = cut_of(work->gpu, choice, product, dispatch->shader == &om_vk_conv_matrices_shader);
    if (work->status == OM_OK && (own.threads > om_min(limits->maxComputeWorkGroupInvocations,
                                                       limits->maxComputeWorkGroupSize[0]) ||
                                  own.shared_bytes > limits->maxComputeSharedMemorySize)) {
        work->status =
            OM_FAIL(OM_ERROR_UNSUPPORTED, "%s cannot run this tile", work->gpu->info.name);
    }
    om_vk_fits(work, product.depth);
    work->estimate += estimate(work->gpu, &own, product);
    om_vk_dispatch whole = *dispatch;
    const int32_t constants[] = {
        (int32_t)own.threads,     own.of.across,         own.of.row_parts,
        own.of.column_parts,      own.of.step,           false,
        (int32_t)product.batches, (int32_t)product.rows, (int32_t)product.columns,
        (int32_t)product.depth,   own.of.down,           work->gpu->matrix_side};
    memcpy(whole.constants, constants, sizeof constants);
    whole.arguments[0] = (int32_t)own.splits;
    whole.arguments[1] = (int32_t)own.split_depth;
    whole.groups = own.tiles * own.splits;
    (void)snprintf(whole.name, sizeof whole.name, "%.30s_%dx%d", dispatch->name, (uint8_t)own.rows,
                   (uint8_t)own.columns);
    if (own.splits == 1) {
        om_vk_add(work, &whole);
        return;
    }
    int64_t count = product.batches * product.rows * om_ceil_div(product.columns, 4);
    om_vk_dispatch split = whole;
    split.out[0] = om_vk_reserve(work, OM_VK_SCRATCH, 16 * count * own.splits);
    om_vk_add(work, &split);
    add_conclusion(work, whole, split.out[0], count);
}
