/* Times the microkernel alone, then each convolution algorithm on ResNet-50's layers, on one thread
 * with the weights in cache. The cost model's constants are fitted to this.
 *
 *     bench_kernels [BATCH [LAYER]] */
#include "layers.h"

#include "backends/cpu/conv_plan.h"
#include "core/clock.h"

#include <math.h>

enum { MOST_ALGORITHMS = 16, MEASURE_MS = 1000 };

static void time_microkernel(const om_cpu_kernels *kernels) {
    enum { ROWS = 24, CALLS = 200 };
    int64_t depth = 2048 / kernels->panel;
    om_tensor *memory = random_tensor(OM_SHAPE(3, 2048 * ROWS / 8), OM_NCHW);
    float *a = memory->data;
    float *b = a + ROWS * depth;
    om_gemm call = {.a = a,
                    .a_stride = depth,
                    .b = b,
                    .rows = ROWS,
                    .depth = depth,
                    .target = {.data = b + 2048, .stride = kernels->panel},
                    .stored_rows = ROWS,
                    .stored_columns = kernels->panel,
                    .panels = 1,
                    .next_b = b,
                    .lookahead = &(om_lookahead){.walk.address = (uintptr_t)b}};
    double product_ms = INFINITY;
    double peak_ms = INFINITY;
    for (double end = om_now_ms() + MEASURE_MS; om_now_ms() < end;) {
        double start = om_now_ms();
        for (int i = 0; i < CALLS; i++) {
            kernels->gemm(&call);
        }
        double middle = om_now_ms();
        kernels->multiply_adds(CALLS * depth * ROWS / OM_TILE_ROWS, 0.5F);
        product_ms = fmin(product_ms, middle - start);
        peak_ms = fmin(peak_ms, om_now_ms() - middle);
    }
    printf("f32_gemm_%dx%d_%s: %.1f GFLOP/s, %.0f%% of its peak\n", OM_TILE_ROWS, kernels->panel,
           kernels->isa, 2e-6 * CALLS * ROWS * 2048 / product_ms, 100 * peak_ms / product_ms);
    om_tensor_release(memory);
}

typedef struct subject {
    const layer *layer;
    om_tensor *filter;
} subject;

static void trace(om_context *ctx, om_value *const *in, om_value **out, void *user) {
    const subject *s = user;
    om_conv2d_options options = options_of(s->layer);
    out[0] = om_relu(ctx, om_conv2d(ctx, in[0], om_constant(ctx, s->filter), NULL, &options));
}

typedef struct contender {
    om_cpu_settings settings;
    om_function *function; /* NULL if the algorithm does not apply. */
    double ms, cycles;
} contender;

static void enter(contender *entry, subject *s, om_tensor *x, om_tensor *y) {
    check(om_function_create(trace, s, 1, 1, OM_DEVICE(.threads = 1), &entry->function));
    entry->function->device.settings = &entry->settings;
    om_lease lease;
    check(om_function_lease(entry->function, &x, &y, &lease));
    const om_conv_plan *plan = lease.plan->steps[0].state;
    bool applies = strcmp(plan->algorithm->name, entry->settings.algorithm) == 0;
    entry->cycles = plan->cycles;
    om_plan_cache_return(&entry->function->plans, &lease);
    if (!applies) {
        om_function_destroy(entry->function);
        entry->function = NULL;
    }
}

static void time_layer(const layer *l, int64_t batch, const om_cpu_kernels *kernels) {
    subject s = {l, random_tensor(OM_SHAPE(l->out, l->in, l->window, l->window), OM_NCHW)};
    int64_t side = l->side / l->stride;
    om_tensor *x = random_tensor(OM_SHAPE(batch, l->in, l->side, l->side), OM_NHWC);
    om_tensor *y = random_tensor(OM_SHAPE(batch, l->out, side, side), OM_NHWC);
    contender all[MOST_ALGORITHMS];
    int count = 0;
    for (; count < MOST_ALGORITHMS && om_conv_algorithm_at(count); count++) {
        all[count] =
            (contender){{.kernels = kernels, .algorithm = om_conv_algorithm_at(count)->name},
                        NULL,
                        INFINITY,
                        0};
        enter(&all[count], &s, x, y);
    }
    for (double end = om_now_ms() + MEASURE_MS; om_now_ms() < end;) {
        for (int i = 0; i < count; i++) {
            for (int run = 0; all[i].function && run < 3; run++) {
                double start = om_now_ms();
                check(om_function_run(all[i].function, &x, &y));
                all[i].ms = fmin(all[i].ms, om_now_ms() - start);
            }
        }
    }
    double flops = 2.0 * (double)om_tensor_count(y) * l->in * l->window * l->window;
    for (int i = 0; i < count; i++) {
        if (all[i].function) {
            printf("%-10s %-20s %7.3f ms an image %6.1f GFLOP/s  %.2f estimated cycles a ns\n",
                   l->name, all[i].settings.algorithm, all[i].ms / (double)batch,
                   1e-6 * flops / all[i].ms, 1e-6 * all[i].cycles / all[i].ms);
        }
        om_function_destroy(all[i].function);
    }
    om_tensor_release(s.filter);
    om_tensor_release(x);
    om_tensor_release(y);
}

int main(int argc, char **argv) {
    int64_t batch = argc > 1 ? om_max(1, strtol(argv[1], NULL, 10)) : 1;
    for (int i = 0; argc <= 2 && om_cpu_available(i); i++) {
        time_microkernel(om_cpu_available(i)->kernels);
    }
    const om_cpu_settings *settings = NULL;
    check(om_cpu_select(&settings));
    for (size_t i = 0; i < OM_COUNT(layers); i++) {
        if (argc <= 2 || is_named(&layers[i], argv[2])) {
            time_layer(&layers[i], batch, settings->kernels);
        }
    }
    return 0;
}
