/* Compiled functions as a server uses them, and eager contexts. */
#include "runtime/function.h"
#include "graph/context.h"
#include "nn/steady_resnet.h"
#include "runtime/shares.h"
#include "support/tensors.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static om_module *net;
static atomic_int traces;

static void trace_net(om_context *ctx, om_value *const *in, om_value **out, void *user) {
    (void)user;
    atomic_fetch_add(&traces, 1);
    out[0] = om_forward(ctx, net, in[0], OM_EVALUATE);
}

static om_function *net_function(int threads) {
    om_function *function = NULL;
    assert_ok(om_function_create(trace_net, NULL, 1, 1, OM_DEVICE(.threads = threads), &function));
    return function;
}

static om_tensor *image_of(int64_t height, int64_t width) {
    return random_tensor(&(dice){.seed = 5}, OM_SHAPE(1, 3, height, width), OM_NCHW, -1, 1);
}

static om_tensor *run_at(om_function *function, int64_t height, int64_t width) {
    om_tensor *image = image_of(height, width);
    om_tensor *logits = NULL;
    assert_ok(om_function_run(function, &image, &logits));
    om_tensor_release(image);
    return logits;
}

static int weight_entries(const om_function *function) {
    int count = 0;
    for (const om_weights *entry = function->plans.weights.first; entry; entry = entry->next) {
        count++;
    }
    return count;
}

static void plans_are_reused_and_share_their_weights(void **state) {
    (void)state;
    om_function *function = net_function(1);
    traces = 0;
    om_tensor_release(run_at(function, 32, 32));
    int entries = weight_entries(function);
    om_tensor_release(run_at(function, 31, 31)); /* The same sizes from the stem on. */
    om_tensor_release(run_at(function, 32, 32));
    assert_int_equal(traces, 2);
    assert_int_equal(weight_entries(function), entries);
    om_function_destroy(function);
}

static long resident_bytes(void) {
    char line[128] = "";
    FILE *file = fopen("/proc/self/statm", "r");
    assert_true(file && fgets(line, sizeof line, file) && fclose(file) == 0);
    char *second = NULL;
    (void)strtol(line, &second, 10);
    return strtol(second, NULL, 10) * sysconf(_SC_PAGESIZE);
}

static void memory_is_flat_over_a_thousand_sizes(void **state) {
    (void)state;
#if defined(OMMAT_SANITIZED) || defined(TEST_UNDER_EMULATOR)
    skip(); /* They hold memory of their own. */
#endif
    om_function *function = net_function(2);
    long early = 0;
    for (int i = 0; i < 1000; i++) {
        int size = i * 377 % 1000;
        om_tensor_release(run_at(function, 20 + size % 40, 20 + size / 40));
        early = i == 100 ? resident_bytes() : early;
    }
    /* One large input's workspace goes with its plan. */
    om_tensor_release(run_at(function, 1500, 1500));
    for (int i = 0; i < OM_CACHED_PLANS; i++) {
        om_tensor_release(run_at(function, 20, 20 + i));
    }
    assert_in_range(resident_bytes(), 0, early + (2 << 20));
    om_function_destroy(function);
}

enum { SIZES = OM_CACHED_PLANS + 3, CLIENTS = 4 };

typedef struct client {
    om_function *function;
    om_tensor *const *images, *const *expected;
    int first, faults;
} client;

static void *serve(void *argument) {
    client *c = argument;
    for (int i = 0; i < 2 * SIZES; i++) {
        int size = (c->first + i / 2) % SIZES;
        om_tensor *logits = NULL;
        c->faults += om_function_run(c->function, &c->images[size], &logits) != OM_OK ||
                     relative_error(c->expected[size], logits) != 0;
        om_tensor_release(logits);
    }
    return NULL;
}

static void threads_share_a_function_and_get_the_same_bits(void **state) {
    (void)state;
    om_function *function = net_function(3);
    om_tensor *images[SIZES];
    om_tensor *expected[SIZES];
    for (int i = 0; i < SIZES; i++) {
        images[i] = image_of(20 + i, 24);
        expected[i] = run_at(function, 20 + i, 24);
    }
    pthread_t threads[CLIENTS];
    client clients[CLIENTS];
    for (int i = 0; i < CLIENTS; i++) {
        clients[i] = (client){function, images, expected, 3 * i, 0};
        assert_int_equal(pthread_create(&threads[i], NULL, serve, &clients[i]), 0);
    }
    for (int i = 0; i < CLIENTS; i++) {
        pthread_join(threads[i], NULL);
        assert_int_equal(clients[i].faults, 0);
    }
    for (int i = 0; i < SIZES; i++) {
        om_tensor_release(images[i]);
        om_tensor_release(expected[i]);
    }
    om_function_destroy(function);
}

static void eager_agrees_and_frees_its_scopes(void **state) {
    (void)state;
    om_function *function = net_function(2);
    om_tensor *expected = run_at(function, 33, 40);
    om_tensor *image = image_of(33, 40);
    om_context *ctx = NULL;
    assert_ok(om_context_create(NULL, &ctx));
    om_tensor *got = NULL;
    assert_ok(
        om_read(ctx, om_forward(ctx, net, om_constant(ctx, image), OM_EVALUATE), OM_NCHW, &got));
    assert_true(relative_error(expected, got) < 2e-5);
    assert_int_equal(ctx->graph.value_count, 2);
    om_context_destroy(ctx);
    om_function_destroy(function);
    om_tensor_release(expected);
    om_tensor_release(image);
    om_tensor_release(got);
}

static void trace_aliases(om_context *ctx, om_value *const *in, om_value **out, void *user) {
    (void)user;
    out[0] = in[0];
    out[1] = out[2] = om_relu(ctx, in[0]);
    out[3] = om_add(ctx, out[1], out[1]);
}

static void outputs_may_repeat_or_be_inputs(void **state) {
    (void)state;
    om_function *function = NULL;
    assert_ok(om_function_create(trace_aliases, NULL, 1, 4, NULL, &function));
    float data[] = {1, -2, 3, 4};
    om_tensor *x = NULL;
    assert_ok(om_tensor_create(4, (int64_t[]){1, 2, 1, 2}, OM_TENSOR(.data = data), &x));
    om_tensor *out[4] = {[2] = zero_tensor(x->shape, OM_NHWC)};
    assert_ok(om_function_run(function, &x, out));
    const float expected[4][4] = {{1, -2, 3, 4}, {1, 0, 3, 4}, {1, 3, 0, 4}, {2, 0, 6, 8}};
    for (int i = 0; i < 4; i++) {
        assert_memory_equal(floats(out[i]), expected[i], sizeof expected[i]);
        om_tensor_release(out[i]);
    }
    om_tensor *overlapping[4] = {[1] = x};
    assert_fails(om_function_run(function, &x, overlapping), OM_ERROR_ARGUMENT,
                 "output 1 overlaps");
    assert_null(overlapping[0]);
    om_tensor_release(x);
    om_function_destroy(function);
}

static void a_failure_leaves_the_function_usable(void **state) {
    (void)state;
    om_function *function = net_function(1);
    om_tensor *grey = zero_tensor(OM_SHAPE(1, 1, 8, 8), OM_NCHW);
    om_tensor *image = image_of(8, 8);
    om_tensor *logits = NULL;
    assert_fails(om_function_run(function, &grey, &logits), OM_ERROR_ARGUMENT,
                 "conv1: conv2d: the input [1, 1, 8, 8]");
    assert_fails(om_function_run(function, &image, &grey), OM_ERROR_ARGUMENT,
                 "output 0 is f32 [1, 10]");
    assert_ok(om_function_run(function, &image, &logits));
    om_tensor_release(grey);
    om_tensor_release(image);
    om_tensor_release(logits);
    om_function_destroy(function);
}

static void trace_hoarding(om_context *ctx, om_value *const *in, om_value **out, void *user) {
    om_value **kept = user;
    *kept = *kept ? *kept : om_relu(ctx, in[0]);
    out[0] = om_relu(ctx, *kept);
}

static void a_value_from_an_earlier_trace_is_refused(void **state) {
    (void)state;
    om_value *kept = NULL;
    om_function *function = NULL;
    assert_ok(om_function_create(trace_hoarding, &kept, 1, 1, NULL, &function));
    om_tensor_release(run_at(function, 2, 2));
    om_tensor *image = image_of(3, 3);
    om_tensor *result = NULL;
    assert_fails(om_function_run(function, &image, &result), OM_ERROR_ARGUMENT, "another context");
    om_tensor_release(image);
    om_function_destroy(function);
}

static void devices_and_instruction_sets_are_checked(void **state) {
    (void)state;
    om_context *ctx = NULL;
    assert_fails(om_context_create(OM_DEVICE(.device = "gpu"), &ctx), OM_ERROR_UNSUPPORTED, "gpu");
    assert_fails(om_context_create(OM_DEVICE(.threads = 257), &ctx), OM_ERROR_ARGUMENT, "256");
    const char *isa = NULL;
    setenv("OMMAT_ISA", "generic", 1);
    assert_ok(om_cpu_isa(&isa));
    assert_string_equal(isa, "generic");
    setenv("OMMAT_ISA", "mmx", 1);
    assert_fails(om_context_create(NULL, &ctx), OM_ERROR_UNSUPPORTED, "OMMAT_ISA is \"mmx\"");
    unsetenv("OMMAT_ISA");
}

static void a_large_batch_runs_in_shares(void **state) {
    (void)state;
    static const int64_t cases[][3] = {{16, 2, 2}, {36, 2, 4}, {26, 3, 2},
                                       {17, 2, 0}, {14, 2, 0}, {32, 1, 0}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        dice d = {.seed = i};
        om_tensor *images =
            random_tensor(&d, OM_SHAPE(cases[i][0], 3, 9, 8), (om_layout)(i % 2), -1, 1);
        om_function *function = net_function((int)cases[i][1]);
        om_tensor *expected = NULL;
        assert_ok(om_function_run(function, &images, &expected));
        function->keeps_images_apart = true;
        assert_int_equal(om_share_size(function, images), cases[i][2]);
        om_tensor *got[] = {NULL, zero_tensor(expected->shape, OM_NCHW),
                            zero_tensor(OM_SHAPE(2, 10), OM_NCHW)};
        for (int j = 0; j < 2; j++) {
            assert_ok(om_function_run(function, &images, &got[j]));
            assert_true(relative_error(expected, got[j]) < 1e-5);
        }
        assert_int_equal(((om_plan *)function->plans.plans[0])->is_share, cases[i][2] != 0);
        assert_memory_equal(got[0]->data, got[1]->data, om_tensor_bytes(got[0]));
        assert_fails(om_function_run(function, &images, &got[2]), OM_ERROR_ARGUMENT,
                     "the tensor given for it is f32 [2, 10]");
        for (int j = 0; j < 3; j++) {
            om_tensor_release(got[j]);
        }
        om_tensor_release(expected);
        om_tensor_release(images);
        om_function_destroy(function);
    }
}

int main(void) {
    const om_resnet_config config = {.input_channels = 3,
                                     .stem_channels = 16,
                                     .depths = {1, 2, 1, 1},
                                     .inner_channels = {16, 16, 32, 32},
                                     .out_channels = {32, 32, 64, 64},
                                     .classes = 10,
                                     .bottleneck = true};
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(plans_are_reused_and_share_their_weights),
        cmocka_unit_test(memory_is_flat_over_a_thousand_sizes),
        cmocka_unit_test(threads_share_a_function_and_get_the_same_bits),
        cmocka_unit_test(a_large_batch_runs_in_shares),
        cmocka_unit_test(eager_agrees_and_frees_its_scopes),
        cmocka_unit_test(outputs_may_repeat_or_be_inputs),
        cmocka_unit_test(a_failure_leaves_the_function_usable),
        cmocka_unit_test(a_value_from_an_earlier_trace_is_refused),
        cmocka_unit_test(devices_and_instruction_sets_are_checked),
    };
    int failed = steady_resnet(&config, &net) || cmocka_run_group_tests(tests, NULL, NULL);
    om_module_destroy(net);
    return failed;
}
