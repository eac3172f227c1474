/* Times ResNet-50's convolutions as training runs them: forward and both gradients, on every core,
 * with weights that are packed on each run and operands that start outside the caches.
 *
 *     bench_gradients [BATCH [LAYER [ALGORITHM]]] */
#include "layers.h"

#include "backends/cpu/conv_plan.h"
#include "core/clock.h"

#include <math.h>

enum { FORWARD, INPUT_GRAD, FILTER_GRAD, PASSES };
enum { ROUNDS = 3, FLUSH_FLOATS = 12 << 20 };

typedef struct subject {
    const layer *layer;
    int pass;
    om_tensor *x, *w, *y;
    const char *algorithm;
    double ms;
} subject;

static void trace(om_context *ctx, om_value *const *in, om_value **out, void *user) {
    const subject *s = user;
    om_conv2d_options options = options_of(s->layer);
    if (s->pass == FORWARD) {
        *out = om_conv2d(ctx, in[0], in[1], NULL, &options);
    } else if (s->pass == INPUT_GRAD) {
        *out = om_conv2d_input_grad(ctx, in[0], in[1], s->x->shape.dims, &options);
    } else {
        *out = om_conv2d_filter_grad(ctx, in[0], in[1], s->w->shape.dims, &options);
    }
}

static void time_pass(subject *s, const om_cpu_settings *settings, om_tensor *flush) {
    om_tensor *operands[PASSES][3] = {{s->x, s->w, s->y}, {s->y, s->w, s->x}, {s->x, s->y, s->w}};
    om_tensor **in = operands[s->pass];
    om_tensor *out = random_tensor(in[2]->shape, in[2]->layout);
    om_function *function = NULL;
    check(om_function_create(trace, s, 2, 1, NULL, &function));
    function->device.settings = settings;
    om_lease lease;
    check(om_function_lease(function, in, &out, &lease));
    const om_conv_plan *plan = lease.plan->steps[0].state; /* Every plan starts with one. */
    s->algorithm = plan->algorithm->name;
    om_plan_cache_return(&function->plans, &lease);
    check(om_function_run(function, in, &out));
    s->ms = INFINITY;
    for (int round = 0; round < ROUNDS; round++) {
        for (size_t i = 0; i < FLUSH_FLOATS; i += OM_LINE_FLOATS) {
            ((float *)flush->data)[i] += 1;
        }
        double start = om_now_ms();
        check(om_function_run(function, in, &out));
        s->ms = fmin(s->ms, om_now_ms() - start);
    }
    om_function_destroy(function);
    om_tensor_release(out);
}

static void time_layer(const layer *l, int64_t batch, const om_cpu_settings *settings,
                       om_tensor *flush, double *totals) {
    int64_t side = l->side / l->stride;
    subject s = {.layer = l,
                 .x = random_tensor(OM_SHAPE(batch, l->in, l->side, l->side), OM_NHWC),
                 .w = random_tensor(OM_SHAPE(l->out, l->in, l->window, l->window), OM_NCHW),
                 .y = random_tensor(OM_SHAPE(batch, l->out, side, side), OM_NHWC)};
    double flops = 2.0 * (double)om_tensor_count(s.y) * l->in * l->window * l->window;
    printf("%-10s x%d", l->name, l->count);
    for (s.pass = 0; s.pass < PASSES; s.pass++) {
        time_pass(&s, settings, flush);
        printf(" | %-16s %6.3f %4.0f", s.algorithm, s.ms / (double)batch, 1e-6 * flops / s.ms);
        bool needed = s.pass != INPUT_GRAD || l != layers;
        totals[s.pass] += needed ? l->count * s.ms / (double)batch : 0;
    }
    printf("\n");
    om_tensor_release(s.x);
    om_tensor_release(s.w);
    om_tensor_release(s.y);
}

int main(int argc, char **argv) {
    int64_t batch = argc > 1 ? om_max(1, strtol(argv[1], NULL, 10)) : 32;
    const om_cpu_settings *best = NULL;
    check(om_cpu_select(&best));
    om_cpu_settings settings = {.kernels = best->kernels, .algorithm = argc > 3 ? argv[3] : NULL};
    om_tensor *flush = random_tensor(OM_SHAPE(FLUSH_FLOATS), OM_NCHW);
    double totals[PASSES] = {0};
    printf("Algorithm, ms an image and GFLOP/s: forward | input gradient | filter gradient\n");
    for (size_t i = 0; i < OM_COUNT(layers); i++) {
        if (argc <= 2 || is_named(&layers[i], argv[2])) {
            time_layer(&layers[i], batch, &settings, flush, totals);
        }
    }
    printf("In all, but for the stem's input gradient: %.2f | %.2f | %.2f ms an image\n",
           totals[FORWARD], totals[INPUT_GRAD], totals[FILTER_GRAD]);
    om_tensor_release(flush);
    return 0;
}
