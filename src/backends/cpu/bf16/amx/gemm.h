/* om_gemm in bf16 on AMX, behind AVX-512's vector.h. While two tiles of rows are multiplied by a
 * panel, the vector units finish the two before them. It has no running sums: they are Strassen's.
 */
#ifndef OM_BACKENDS_CPU_BF16_AMX_GEMM_H
#define OM_BACKENDS_CPU_BF16_AMX_GEMM_H

#include "backends/cpu/bf16/amx/steps.h"
#include "backends/cpu/kernels/smooth.h"

/* Consecutive rows of one panel's sums. */
typedef struct unfinished {
    const float *sums, *partial, *scale;
    om_target target;
    int64_t rows, columns;
} unfinished;

INLINE void finish_row(const unfinished *work) {
    const om_target *target = &work->target;
    vec t[TILE_VECTORS];
#define FOR_VECTORS UNROLL for (int64_t v = 0; v < TILE_VECTORS; v++)
    FOR_VECTORS {
        t[v] = vec_load(work->sums + v * LANES);
    }
    if (work->partial) {
        FOR_VECTORS {
            t[v] += vec_load(work->partial + v * LANES);
        }
    }
    if (work->scale) {
        FOR_VECTORS {
            t[v] *= vec_load(work->scale + v * LANES);
        }
    }
    if (work->columns < PANEL || !is_usually_plain(target->activation)) {
        FOR_VECTORS {
            if (v * LANES < work->columns) {
                finish(target, 0, v * LANES, t[v], work->columns - v * LANES);
            }
        }
        return;
    }
    if (target->bias) {
        FOR_VECTORS {
            t[v] += vec_load(target->bias + v * LANES);
        }
    }
    if (target->residual) {
        FOR_VECTORS {
            t[v] += vec_load(target->residual + v * LANES);
        }
    }
    FOR_VECTORS {
        vec_store(target->data + v * LANES, target->activation ? vec_relu(t[v]) : t[v]);
    }
#undef FOR_VECTORS
}

INLINE void finish_rows(unfinished *work, int64_t count) {
    for (; count > 0 && work->rows > 0; count--) {
        finish_row(work);
        if (--work->rows) {
            work->sums += PANEL;
            work->partial = work->partial ? work->partial + PANEL : NULL;
            work->target = om_target_at(&work->target, 1, 0);
        }
    }
}

static __attribute__((noinline)) void finish_all(unfinished work) {
    finish_rows(&work, work.rows);
}

typedef struct gemm_run {
    int64_t height, step_depth, steps, rows_per_step;
    line_walk weights, other;
    unfinished last;
} gemm_run;

static __attribute__((noinline)) void multiply_rest(const float *upper, const float *lower,
                                                    int64_t a_stride, const float *b,
                                                    int64_t height, int64_t depth) {
    padded_tile tiles[4];
    pad_tile(&tiles[0], upper, a_stride, height, depth);
    pad_tile(&tiles[1], lower, a_stride, height, depth);
    pad_tile(&tiles[2], b, PANEL, depth, LANES);
    pad_tile(&tiles[3], b + LANES, PANEL, depth, LANES);
    AMX_MULTIPLY(tdpbf16ps, &tiles[0], &tiles[1], AMX_BYTES, AMX_LOAD, &tiles[2], &tiles[3],
                 AMX_BYTES);
}

INLINE void multiply_half(const om_gemm *args, const float *upper, const float *lower,
                          const float *b, gemm_run *run) {
    amx_clear_sums();
    int64_t k = 0;
    for (; k + run->step_depth <= args->depth; k += run->step_depth) {
        AMX_MULTIPLY(tdpbf16ps, upper + k, lower + k, args->a_stride * FLOAT_BYTES, AMX_STREAM,
                     b + k * PANEL, b + k * PANEL + LANES, (int64_t)PANEL * FLOAT_BYTES);
        walk_on(&run->weights);
        walk_on(&run->other);
        finish_rows(&run->last, run->rows_per_step);
    }
    if (k < args->depth) {
        multiply_rest(upper + k, lower + k, args->a_stride, b + k * PANEL, run->height,
                      args->depth - k);
    }
}

/* The last tiles move up, to end with the last row. */
INLINE void multiply_panel(const om_gemm *args, const float *a, int64_t panel, float *sums,
                           gemm_run *run) {
    const float *b = args->b + panel * args->b_step;
    int64_t columns = om_min(PANEL, args->stored_columns - panel * PANEL);
    run->rows_per_step = om_ceil_div((columns > HALF_PANEL ? 1 : 2) * run->height, run->steps);
    for (int64_t row = 0; row < args->rows; row += 2 * run->height) {
        int64_t upper = om_min(row, args->rows - run->height);
        int64_t lower = om_min(row + run->height, args->rows - run->height);
        float *to =
            sums +
            (run->last.sums < sums + (int64_t)2 * AMX_ROWS * PANEL ? 2 * AMX_ROWS * PANEL : 0);
        for (int64_t column = 0; column < columns; column += HALF_PANEL) {
            multiply_half(args, a + upper * args->a_stride, a + lower * args->a_stride, b + column,
                          run);
            amx_store_sums(to + column, to + (lower - upper) * PANEL + column,
                           (int64_t)PANEL * FLOAT_BYTES);
        }
        if (run->last.rows) { /* With a short last step, or none. */
            finish_all(run->last);
        }
        run->last = (unfinished){
            .sums = to + (row - upper) * PANEL,
            .partial =
                args->partial ? args->partial + panel * args->partial_step + row * PANEL : NULL,
            .scale = args->scale ? args->scale + panel * args->b_step : NULL,
            .target = om_target_at(&args->target, row, panel * args->target_step),
            .rows = om_min(2 * run->height, args->rows - row),
            .columns = columns};
    }
}

static void tile_gemm(const om_gemm *args) {
    _Alignas(OM_CACHE_LINE) float sums[4 * AMX_ROWS * PANEL];
    int64_t pairs = om_ceil_div(args->rows, (int64_t)2 * AMX_ROWS);
    gemm_run run = {.height = om_ceil_div(args->rows, 2 * pairs),
                    .step_depth = step_depth(args->depth),
                    .last.sums = sums};
    run.steps = om_max(1, args->depth / run.step_depth);
    int64_t steps_per_panel = 2 * pairs * run.steps;
    /* Callers size a lookahead's step for the vector kernel's number of them. */
    int64_t fetches =
        om_ceil_div(args->rows, OM_TILE_ROWS) * (args->depth / OM_FETCH_DEPTH) * OM_BF16_FETCHES;
    om_lookahead *ahead = args->lookahead;
    const float *a = args->a;
    amx_configure(run.height, run.step_depth);
    for (int64_t panel = 0; panel < args->panels; panel++) {
        const float *next =
            panel + 1 < args->panels ? args->b + (panel + 1) * args->b_step : args->next_b;
        run.weights =
            walk_over((uintptr_t)next, args->depth * PANEL * FLOAT_BYTES, steps_per_panel);
        run.other =
            walk_over(ahead->walk.address, fetches * (int64_t)ahead->walk.step, steps_per_panel);
        multiply_panel(args, a, panel, sums, &run);
        ahead->walk.address = run.other.end;
        if (ahead->then && ahead->walk.address >= ahead->end) {
            *ahead = *ahead->then;
        }
        a += args->a_steps && panel + 1 < args->panels ? args->a_steps[panel] : 0;
    }
    AMX_RELEASE();
    finish_all(run.last);
    smooth_target(&args->target, args->rows, args->stored_columns);
}

#endif
