/* Whole programs on the GPU: training, timing, searching and sharing. */
#include "backends/vulkan/memo.h"
#include "vulkan/inside.h"

#include <stdio.h>

enum { BATCH = 6, STEPS = 12 };

typedef struct trainer {
    om_module *net;
    om_optimizer *optimizer;
} trainer;

static void trace_step(om_context *ctx, om_value *const *batch, om_value **loss, void *user) {
    trainer *own = user;
    om_tape *tape = om_optimizer_tape(ctx, own->optimizer, NULL);
    *loss = om_cross_entropy(ctx, om_forward(ctx, own->net, batch[0], OM_TRAIN), batch[1], NULL);
    om_optimizer_step(ctx, own->optimizer, tape, *loss);
}

static om_value *probe_loss(om_context *ctx, om_value *const *images, void *net) {
    om_value *logits = om_forward(ctx, net, images[0], OM_PROBE);
    return om_sum(ctx, om_tanh(ctx, logits), NULL);
}

static void trace_hvp(om_context *ctx, om_value *const *batch, om_value **product, void *net) {
    om_hvp(ctx, probe_loss, net, 1, batch, (om_value *[]){om_tanh(ctx, batch[0])}, product, NULL);
}

static om_value *pool(om_context *ctx, const om_module *self, om_value *x, om_mode mode,
                      void *user) {
    (void)self, (void)mode, (void)user;
    return om_max_pool2d(ctx, om_relu(ctx, x), OM_POOL2D(.window = {2, 2}));
}

static om_value *flatten(om_context *ctx, const om_module *self, om_value *x, om_mode mode,
                         void *user) {
    (void)self, (void)mode, (void)user;
    return om_reshape(ctx, x, 2, (int64_t[]){BATCH, -1});
}

/* Returns a Hessian-vector product of the untrained network. */
static om_tensor *train(const char *device, double *losses) {
    trainer own = {0};
    assert_ok(om_module_create(NULL, &own.net));
    om_nn_conv2d(own.net, "conv1", 3, 8, 3, 3, false, OM_CONV2D(.padding_mode = OM_PAD_SAME));
    om_nn_batch_norm(own.net, "bn", 8, NULL);
    om_nn_module(own.net, "pool", pool, NULL);
    om_nn_conv2d(own.net, "conv2", 8, 6, 3, 3, true, OM_CONV2D(.stride = {2, 2}));
    om_nn_module(own.net, "flatten", flatten, NULL);
    om_nn_dropout(own.net, "dropout", 0.1);
    om_nn_dense(own.net, "fc", 24, BATCH, true);
    assert_ok(om_sgd_create(own.net, 0.05, OM_SGD(.momentum = 0.9), &own.optimizer));
    int64_t labels[BATCH] = {2, 0, 3, 1, 5, 4};
    om_tensor *batch[2] = {random_tensor(&(dice){0}, OM_SHAPE(BATCH, 3, 10, 10), OM_NCHW, -1, 1)};
    assert_ok(om_tensor_create(1, (int64_t[]){BATCH}, OM_TENSOR(.dtype = OM_I64, .data = labels),
                               &batch[1]));

    om_function *function = NULL;
    om_tensor *product = NULL;
    assert_ok(om_function_create(trace_hvp, own.net, 1, 1, OM_DEVICE(.device = device), &function));
    assert_ok(om_function_run(function, batch, &product));
    om_function_destroy(function);

    om_tensor *loss = NULL;
    assert_ok(om_function_create(trace_step, &own, 2, 1, OM_DEVICE(.device = device), &function));
    for (int i = 0; i < STEPS; i++) {
        assert_ok(om_function_run(function, batch, &loss));
        losses[i] = *floats(loss);
    }
    const float *weight = om_module_parameter(own.net, 0)->tensor->data;
    float before = *weight;
    labels[4] = BATCH;
    assert_fails(om_function_run(function, batch, &loss), OM_ERROR_ARGUMENT, "target 4 is 6");
    assert_true(*weight == before);
    om_function_destroy(function);
    om_tensor_release(loss);
    om_tensor_release(batch[0]);
    om_tensor_release(batch[1]);
    om_optimizer_destroy(own.optimizer);
    om_module_destroy(own.net);
    return product;
}

static void a_network_trains_as_on_the_cpu(void **state) {
    (void)state;
    double losses[2][STEPS];
    om_tensor *products[] = {train("cpu", losses[0]), train(gpu_under_test(), losses[1])};
    for (int i = 0; i < STEPS; i++) {
        assert_true(fabs(losses[1][i] - losses[0][i]) < 1e-4);
    }
    assert_true(losses[1][STEPS - 1] < losses[1][0] / 4);
    assert_true(relative_error(products[0], products[1]) < 2e-5);
    om_tensor *zeros = zero_tensor(products[1]->shape, OM_NCHW);
    assert_true(relative_error(zeros, products[1]) > 1e-2);
    om_tensor_release(zeros);
    om_tensor_release(products[0]);
    om_tensor_release(products[1]);
}

static void trace_quantized(om_context *ctx, om_value *const *in, om_value **out, void *user) {
    (void)user;
    *out = quantized_conv(ctx, in[0], OM_SHAPE(32, 16, 3, 3), NULL);
}

typedef struct counted {
    const om_step_filter *filter;
    char kernels[256];
    double ms;
} counted;

static void count_step(const om_step_profile *step, void *user) {
    counted *own = user;
    bool counts = false;
    assert_ok(om_step_counts(step, own->filter, &counts));
    size_t length = strlen(own->kernels);
    if (counts && strcmp(step->kernel, "sum_splits") != 0) {
        (void)snprintf(own->kernels + length, sizeof own->kernels - length, "%.*s ",
                       (int)strcspn(step->kernel, "_"), step->kernel);
        own->ms += step->ms;
    }
}

static void the_presets_count_different_shaders(void **state) {
    (void)state;
    const struct {
        const om_step_filter *filter;
        const char *kernels;
    } cases[] = {
        {NULL, "u8 "},
        {OM_STEP_FILTER(.count = OM_COUNT_QUANTIZATION), "quantize u8 unpack "},
        {OM_STEP_FILTER(.count = OM_COUNT_ALL), "quantize u8 unpack relayout "},
        {OM_STEP_FILTER(.count = OM_COUNT_ALL, .exclude = (const char *[]){"*pack*", NULL}),
         "u8 relayout "},
    };
    om_tensor *x = random_tensor(&(dice){0}, OM_SHAPE(1, 16, 20, 21), OM_NCHW, -1, 1);
    om_function *function = NULL;
    assert_ok(om_function_create(trace_quantized, NULL, 1, 1, OM_DEVICE(.device = gpu_under_test()),
                                 &function));
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        counted own = {.filter = cases[i].filter};
        assert_ok(om_function_profile(function, &x, count_step, &own));
        assert_string_equal(own.kernels, cases[i].kernels);
        assert_true(own.ms > 0);
    }
    om_function_destroy(function);
    om_tensor_release(x);
}

typedef struct caller {
    om_function *function;
    om_tensor *x, *y;
    om_status status;
} caller;

static void *call(void *user) {
    caller *own = user;
    for (int i = 0; own->status == OM_OK && i < 10; i++) {
        own->status = om_function_run(own->function, &own->x, &own->y);
    }
    return NULL;
}

/* Even a software device searches here. Integers are the same whatever it finds. */
static void threads_share_a_function_that_was_searched_once(void **state) {
    (void)state;
    om_vk_gpu *gpu = opened_gpu();
    bool searched = gpu->searches;
    gpu->searches = true;
    om_function *functions[2] = {0};
    assert_ok(om_function_create(trace_quantized, NULL, 1, 1, NULL, &functions[0]));
    int facts = 0;
    for (int round = 0; round < 2; round++) {
        assert_ok(om_function_create(trace_quantized, NULL, 1, 1,
                                     OM_DEVICE(.device = gpu_under_test()), &functions[1]));
        caller callers[3];
        pthread_t threads[3];
        for (int i = 0; i < 3; i++) {
            callers[i] =
                (caller){functions[1], .x = random_tensor(&(dice){.seed = (uint64_t)i},
                                                          OM_SHAPE(1, 16, 19, 18), OM_NCHW, -1, 1)};
            assert_int_equal(pthread_create(&threads[i], NULL, call, &callers[i]), 0);
        }
        for (int i = 0; i < 3; i++) {
            pthread_join(threads[i], NULL);
            assert_int_equal(callers[i].status, OM_OK);
            om_tensor *expected = NULL;
            assert_ok(om_function_run(functions[0], &callers[i].x, &expected));
            assert_true(relative_error(expected, callers[i].y) == 0);
            om_tensor_release(expected);
            om_tensor_release(callers[i].x);
            om_tensor_release(callers[i].y);
        }
        om_function_destroy(functions[1]);
        assert_true(round == 0 || gpu->memo->count == facts);
        facts = gpu->memo->count;
    }
    om_function_destroy(functions[0]);
    gpu->searches = searched;
}

/* Or silence from the layers would mean nothing. */
static void the_layers_that_were_asked_for_are_loaded(void **state) {
    (void)state;
    if (!getenv("VK_INSTANCE_LAYERS")) { // NOLINT(concurrency-mt-unsafe)
        skip();
    }
    opened_gpu();
    FILE *maps = fopen("/proc/self/maps", "r");
    assert_non_null(maps);
    bool loaded = false;
    for (char line[4096]; fgets(line, sizeof line, maps);) {
        loaded = loaded || strstr(line, "VkLayer_khronos_validation");
    }
    fclose(maps);
    assert_true(loaded);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_network_trains_as_on_the_cpu),
        cmocka_unit_test(the_presets_count_different_shaders),
        cmocka_unit_test(threads_share_a_function_that_was_searched_once),
        cmocka_unit_test(the_layers_that_were_asked_for_are_loaded),
    };
    return gpu_under_test() ? cmocka_run_group_tests(tests, NULL, NULL) : TEST_SKIPPED;
}
