/* Running a product. */
#include "backends/cpu/product_stages.h"
#include "core/memory.h"

#include <math.h>

/* A product is a schedule of kernel calls, each over all the rows and all the strips. */
typedef enum operand { A11, A12, A22, S1, S2, S3, S4, WHOLE_A } operand;
typedef enum place { NOWHERE, T1, T2, CARRY, C11, C12, C21, C22, WHOLE_C } place;

typedef struct stage {
    operand a;
    place partial, running, target;
} stage;

static const stage plain_schedule[] = {{WHOLE_A, NOWHERE, NOWHERE, WHOLE_C}};

/* Winograd's variant of Strassen, ordered so that every addition on the result's side happens as a
 * tile leaves the registers. The comments give each stage's weights; strassen_weights.c has
 * their definitions. C's quarters are even and odd rows of the strip's left and right panel. */
static const stage strassen_schedule[OM_STRASSEN_STAGES] = {
    {A11, NOWHERE, NOWHERE, T1}, /* B11 */
    {A12, T1, NOWHERE, C11},     /* B21 */
    {S2, T1, NOWHERE, T1},       /* R2 */
    {S3, T1, NOWHERE, T2},       /* R3 */
    {A22, T2, NOWHERE, C21},     /* R4 */
    {S1, T2, T1, C22},           /* R1 */
    {S4, T1, NOWHERE, C12},      /* B22 */
};

int64_t om_product_pair_stride(const om_product *product) {
    return om_scratch_stride(stage_depth(product));
}

void om_product_end_rows(const om_product *product, int64_t rows, float *sums) {
    for (int64_t row = 0; product->depth % 2 && row < rows; row++) {
        sums[row * om_product_pair_stride(product) + product->depth / 2] = 0;
    }
}

int64_t om_product_sum_floats(const om_product *product, int64_t rows) {
    if (product->bf16) {
        return rows * om_product_pair_stride(product);
    }
    return product->strassen ? 4 * stage_rows(product, rows) * om_scratch_stride(product->depth / 2)
                             : 0;
}

static float *sum_matrix(const om_product *product, const om_activations *a, operand which) {
    return a->sums + (which - S1) * (om_product_sum_floats(product, a->rows) / 4);
}

void om_product_prepare(const om_product *product, const float *matrix,
                        const om_activations *activations) {
    if (product->strassen) {
        om_quarter_sums args = {.a = activations->data,
                                .a_stride = activations->stride,
                                .rows = activations->rows,
                                .half = product->depth / 2,
                                .balance = matrix + om_product_balance_offset(product),
                                .sum_stride = om_scratch_stride(product->depth / 2)};
        for (int i = 0; i < 4; i++) {
            args.sums[i] = sum_matrix(product, activations, (operand)(S1 + i));
        }
        product->kernels->quarter_sums(&args);
    } else if (product->bf16) {
        om_product_end_rows(product, activations->rows, activations->sums);
        product->bf16->round_rows(activations->sums, 2 * om_product_pair_stride(product),
                                  activations->data, activations->stride, activations->rows,
                                  product->depth);
    }
}

int64_t om_product_scratch_floats(const om_product *product, int64_t rows, int64_t strips) {
    return held_rows(product, rows) * (CARRY * strips * product->kernels->panel +
                                       (product->crossed ? crossed_stride(product) : 0)) +
           (product->unskipped ? om_skipping_scratch_floats(rows) : 0);
}

static void aim_at_operand(const om_product *product, const om_activations *a, operand which,
                           om_gemm *call) {
    int64_t half = product->depth / 2;
    call->rows = which == A22 ? a->rows / 2 : stage_rows(product, a->rows);
    if (product->bf16) {
        call->a = a->sums;
        call->a_stride = om_product_pair_stride(product);
    } else if (which >= S1 && which <= S4) {
        call->a = sum_matrix(product, a, which);
        call->a_stride = om_scratch_stride(half);
    } else if (call->rows > 0) {
        call->a = a->data + (which == A12 ? half : which == A22 ? a->stride + half : 0);
        call->a_stride = which == WHOLE_A ? a->stride : 2 * a->stride;
    }
}

typedef struct run {
    const om_product *product;
    const om_activations *activations;
    const om_product_weights *weights;
    const om_target *target;
    float *scratch;
    om_gemm call;
} run;

static float *temporary(const run *work, place which) {
    return which == NOWHERE
               ? NULL
               : work->scratch + (which - T1) * work->call.panels * work->call.partial_step;
}

static void aim_at_target(run *work, place which) {
    om_gemm *call = &work->call;
    int64_t panel = work->product->kernels->panel;
    call->stored_rows = call->rows;
    call->stored_columns = which == WHOLE_C ? work->weights->columns : call->panels * panel;
    call->target_step = work->product->strip_columns;
    call->scale = NULL;
    if (which <= CARRY) {
        call->target = (om_target){.data = temporary(work, which), .stride = panel};
        call->target_step = call->partial_step;
    } else if (which == WHOLE_C) {
        call->target = *work->target;
        call->scale = work->product->scaled
                          ? work->weights->first_strip + stage_depth(work->product) * panel
                          : NULL;
    } else {
        bool odd = which == C21 || which == C22;
        bool right = which == C12 || which == C22;
        call->stored_rows = odd ? work->activations->rows / 2 : call->rows;
        call->target = om_target_at(work->target, odd && call->stored_rows, right ? panel : 0);
        call->target.stride *= 2;
        call->scale =
            right ? work->weights->first_strip + stage_offset(work->product, OM_STRASSEN_STAGES)
                  : NULL;
    }
}

static void multiply_crossed(const run *work) {
    const om_crossed_kernels *kernels = work->product->kernels->crossed;
    om_gemm call = work->call;
    om_crossed_rows rows = {.a = call.a,
                            .levels = call.notes + work->product->kernels->panel,
                            .a_stride = call.a_stride,
                            .rows = call.rows,
                            .depth = call.depth,
                            .to = temporary(work, CARRY + 1),
                            .to_stride = crossed_stride(work->product)};
    kernels->prepare_rows(&rows);
    call.a = rows.to;
    call.a_stride = rows.to_stride;
    kernels->gemm(&call);
}

static void multiply(const run *work) {
    const float most_share = work->call.notes ? 0.78F : 0.87F; /* Past which skipping is slower. */
    const om_product *product = work->product;
    if (product->unskipped &&
        product->kernels->skipping->gemm(&work->call, most_share, temporary(work, CARRY + 1))) {
        return;
    }
    if (work->call.notes) {
        multiply_crossed(work);
    } else {
        (product->bf16 ? product->bf16->gemm : product->kernels->gemm)(&work->call);
    }
}

/* Stages outside and strips inside: one operand stays in cache while the weights stream past. */
static void run_stage(run *work, int index) {
    const om_product *product = work->product;
    const stage *current = (product->strassen ? strassen_schedule : plain_schedule) + index;
    const float *strip = work->weights->first_strip;
    const float *b = strip + stage_offset(product, index);
    bool last = index + 1 == stage_count(product);
    om_gemm *call = &work->call;
    int64_t chunk = chunk_depth(product);
    const om_activations *a = work->activations;
    aim_at_operand(product, a, current->a, call);
    call->partial = temporary(work, current->partial);
    call->running = temporary(work, current->running);
    for (int64_t left = stage_depth(product); call->rows > 0;) {
        int64_t done = stage_depth(product) - left;
        call->depth = om_min(chunk, left > a->side_depth ? left - a->side_depth : left);
        left -= call->depth;
        call->b = b;
        b += call->depth * product->kernels->panel;
        call->next_b = last && !left ? work->weights->upcoming : b;
        aim_at_target(work, left ? CARRY : current->target);
        const float *notes = product->crossed ? strip + notes_offset(product, index, done) : NULL;
        call->notes = notes && !isnan(notes[product->kernels->panel]) ? notes : NULL;
        multiply(work);
        if (!left) {
            break;
        }
        call->a = left == a->side_depth ? a->side : call->a + call->depth;
        call->a_stride = left == a->side_depth ? a->side_depth : call->a_stride;
        call->partial = temporary(work, CARRY);
    }
}

static void run_panels(const om_product *product, const om_activations *activations,
                       const om_product_weights *weights, const om_target *target, float *scratch,
                       om_lookahead *lookahead) {
    int64_t panel = product->kernels->panel;
    run work = {product,
                activations,
                weights,
                target,
                scratch,
                {.panels = weights->strips,
                 .a_steps = activations->steps,
                 .b_step = product->strip_floats,
                 .partial_step = held_rows(product, activations->rows) * panel,
                 .lookahead = lookahead}};
    for (int i = 0; i < stage_count(product); i++) {
        run_stage(&work, i);
    }
}

/* Strips that share their levels go together. */
static void run_crossed(const om_product *product, const om_activations *activations,
                        const om_product_weights *weights, const om_target *target, float *scratch,
                        om_lookahead *lookahead) {
    for (int64_t done = 0; done < weights->strips;) {
        int64_t sharing = OM_CROSSED_PANELS - (weights->first + done) % OM_CROSSED_PANELS;
        om_product_weights some = {.first_strip =
                                       weights->first_strip + done * product->strip_floats,
                                   .strips = om_min(sharing, weights->strips - done),
                                   .columns = weights->columns - done * product->strip_columns};
        om_target columns = om_target_at(target, 0, done * product->strip_columns);
        done += some.strips;
        some.upcoming = done < weights->strips ? weights->first_strip + done * product->strip_floats
                                               : weights->upcoming;
        run_panels(product, activations, &some, &columns, scratch, lookahead);
    }
}

static void run_narrow_strips(const om_product *product, const om_activations *activations,
                              const om_product_weights *weights, const om_target *target,
                              int64_t first) {
    om_narrow_product call = {.a = activations->data,
                              .a_stride = activations->stride,
                              .rows = activations->rows,
                              .depth = product->depth,
                              .next_floats = product->strip_floats};
    for (int64_t strip = 0; strip < weights->strips; strip++) {
        int64_t column = strip * product->strip_columns;
        call.a += strip && activations->steps ? activations->steps[strip - 1] : 0;
        call.b = weights->first_strip + strip * product->strip_floats;
        call.columns = om_min(product->strip_columns, weights->columns - column);
        call.target = om_target_at(target, 0, column);
        call.next =
            strip + 1 < weights->strips ? call.b + product->strip_floats : weights->upcoming;
        if (strip >= first) {
            product->kernels->narrow_product(&call);
        }
    }
}

void om_product_run(const om_product *product, const om_activations *activations,
                    const om_product_weights *weights, const om_target *target, float *scratch,
                    om_lookahead *lookahead) {
    const om_cpu_kernels *kernels = product->kernels;
    om_product_weights panels = *weights;
    if (product->narrows && product->strip_columns < kernels->panel) {
        panels.strips = 0;
    } else if (product->narrows &&
               weights->strips * kernels->panel - weights->columns >= kernels->lanes) {
        panels.columns = --panels.strips * kernels->panel;
        panels.upcoming = weights->first_strip + panels.strips * product->strip_floats;
    }
    if (panels.strips) {
        (product->crossed ? run_crossed : run_panels)(product, activations, &panels, target,
                                                      scratch, lookahead);
    }
    if (panels.strips < weights->strips && activations->rows) {
        run_narrow_strips(product, activations, weights, target, panels.strips);
    }
}

int64_t om_product_fetches(const om_product *product, int64_t rows) {
    return stage_count(product) *
           om_ceil_div(stage_rows(product, rows), om_product_tile_rows(product)) *
           (stage_depth(product) / OM_FETCH_DEPTH) * (product->bf16 ? OM_BF16_FETCHES : 1);
}

om_lookahead om_lookahead_over(const float *first, int64_t count, int64_t fetches) {
    int64_t step = om_ceil_div(count * (int64_t)sizeof(float), om_max(1, fetches));
    return (om_lookahead){.walk = {(uintptr_t)first, (uintptr_t)om_min(step, OM_LONGEST_FETCH)},
                          .end = UINTPTR_MAX};
}
