/* What a binding relies on: references to tensors and values, kept plans, and interruption. */
#include "support/tensors.h"

#include <pthread.h>

enum { LARGE = 1 << 16 }; /* Such a buffer is recycled. */

static om_context *new_context(void) {
    om_context *ctx = NULL;
    assert_ok(om_context_create(NULL, &ctx));
    return ctx;
}

static om_value *filled(om_context *ctx, double number, int64_t count) {
    return om_broadcast(ctx, om_scalar(ctx, OM_F32, number), 1, &count);
}

static om_tensor *shared(om_context *ctx, om_value *value) {
    om_tensor *tensor = NULL;
    assert_ok(om_value_tensor(ctx, value, &tensor));
    return tensor;
}

static void expect_first(om_context *ctx, om_value *value, float expected) {
    om_tensor *tensor = shared(ctx, value);
    assert_true(floats(tensor)[0] == expected);
    om_tensor_release(tensor);
}

static void count_call(void *count) {
    ++*(int *)count;
}

static void borrowed_memory_is_released_after_its_last_use(void **state) {
    (void)state;
    int released = 0;
    float number = 3;
    om_tensor *tensor = NULL;
    const om_tensor_options *options =
        OM_TENSOR(.data = &number, .release = count_call, .owner = &released);
    assert_int_equal(om_tensor_create(-1, NULL, options, &tensor), OM_ERROR_ARGUMENT);
    assert_ok(om_tensor_create(0, NULL, options, &tensor));
    om_context *ctx = new_context();
    om_value *value = om_constant(ctx, tensor);
    om_tensor_release(tensor);
    om_tensor *copy = shared(ctx, value);
    assert_ptr_not_equal(om_tensor_data(copy), &number);
    assert_int_equal(released, 0);
    om_context_destroy(ctx);
    assert_int_equal(released, 1);
    assert_true(floats(copy)[0] == 3);
    om_tensor_release(copy);
}

static void a_held_value_outlives_its_scope_and_stays_on_the_tape(void **state) {
    (void)state;
    om_context *ctx = new_context();
    om_value *x = om_scalar(ctx, OM_F32, 3);
    om_tape *tape = om_tape_open(ctx, 1, &x, NULL);
    om_scope_open(ctx);
    om_value *square = om_value_hold(om_mul(ctx, x, x));
    om_scope_close(ctx);
    om_value *cube = om_mul(ctx, square, x);
    om_value_drop(square);
    om_value *gradient = NULL;
    om_grad(ctx, tape, cube, 1, &gradient);
    expect_first(ctx, gradient, 27);
    om_context_destroy(ctx);
}

enum { RESULTS = 64 };

static void *check_and_release(void *results) {
    bool whole = true;
    for (int i = 0; i < RESULTS; i++) {
        om_tensor *tensor = ((om_tensor **)results)[i];
        whole = whole && floats(tensor)[0] == (float)i && floats(tensor)[LARGE - 1] == (float)i;
        om_tensor_release(tensor);
    }
    return whole ? results : NULL;
}

static void shared_results_go_on_any_thread_and_outlive_their_context(void **state) {
    (void)state;
    om_context *ctx = new_context();
    om_tensor *results[2][RESULTS];
    pthread_t threads[2];
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < RESULTS; i++) {
            om_scope_open(ctx);
            om_value *value = filled(ctx, i, LARGE);
            results[round][i] = shared(ctx, value);
            om_tensor *again = shared(ctx, value);
            assert_ptr_equal(om_tensor_data(again), om_tensor_data(results[round][i]));
            om_tensor_release(again);
            om_scope_close(ctx);
        }
        assert_int_equal(pthread_create(&threads[round], NULL, check_and_release, results[round]),
                         0);
    }
    om_context_destroy(ctx);
    for (int round = 0; round < 2; round++) {
        void *whole = NULL;
        pthread_join(threads[round], &whole);
        assert_non_null(whole);
    }
}

/* More kinds than there are slots, and each again. */
static void kept_plans_are_told_apart(void **state) {
    (void)state;
    om_context *ctx = new_context();
    for (int i = 0; i < 1200; i++) {
        int64_t count = 1 + i % 300;
        om_scope_open(ctx);
        om_value *x = filled(ctx, i, count);
        expect_first(ctx, om_sum(ctx, x, NULL), (float)(i * count));
        expect_first(ctx, om_sub(ctx, x, x), 0);
        expect_first(ctx, om_sub(ctx, x, filled(ctx, 1, count)), (float)(i - 1));
        om_value *padded = om_pad(ctx, x, OM_PAD(.before = {1}, .value = i % 7));
        expect_first(ctx, padded, (float)(i % 7));
        om_scope_close(ctx);
    }
    om_context_destroy(ctx);
}

static void square_often(om_context *ctx, om_value *const *in, om_value **out, void *total) {
    out[0] = in[0];
    for (int i = 0; i < 8; i++) {
        out[0] = om_matmul(ctx, out[0], out[0]);
    }
    if (total) {
        om_assign(ctx, total, om_sum(ctx, out[0], NULL));
    }
}

static bool stop_at_third(void *asked) {
    return ++*(int *)asked >= 3;
}

static om_status run_interrupted(om_tensor *total, int *asked) {
    om_function *function = NULL;
    assert_ok(om_function_create(square_often, total, 1, 1, NULL, &function));
    om_tensor *input = random_tensor(&(dice){0}, OM_SHAPE(2, 2), OM_NCHW, 0.5F, 0.5F);
    om_tensor *output = NULL;
    om_interrupt earlier = om_interrupt_with((om_interrupt){stop_at_third, asked});
    om_status status = om_function_run(function, &input, &output);
    assert_ptr_equal(om_interrupt_with(earlier).user, asked);
    assert_true((status == OM_OK) == (output != NULL));
    assert_ok(om_function_run(function, &input, &output));
    om_tensor_release(output);
    om_tensor_release(input);
    om_function_destroy(function);
    return status;
}

static void a_run_is_interrupted_unless_it_assigns(void **state) {
    (void)state;
    int asked = 0;
    assert_int_equal(run_interrupted(NULL, &asked), OM_ERROR_CANCELLED);
    assert_int_equal(asked, 3);
    om_tensor *total = zero_tensor((om_shape){0}, OM_NCHW);
    assert_ok(run_interrupted(total, &asked));
    assert_int_equal(asked, 3);
    assert_true(floats(total)[0] == 2);
    om_tensor_release(total);
}

static void a_shared_parameter_outlives_its_first_tree(void **state) {
    (void)state;
    om_module *trees[3];
    for (int i = 0; i < 3; i++) {
        assert_ok(om_module_create(OM_MODULE(.dtype = i < 2 ? OM_F32 : OM_F64), &trees[i]));
    }
    om_tensor *gain = om_nn_parameter(trees[0], "gain", 0, NULL, OM_PARAMETER(.mean = 5));
    assert_ptr_equal(om_nn_share(trees[1], "a.gain", gain, OM_WEIGHT), gain);
    assert_non_null(om_nn_share(trees[2], "buffer", gain, OM_BUFFER));
    assert_null(om_nn_share(trees[2], "weight", gain, OM_WEIGHT));
    assert_string_equal(om_module_error(trees[2]),
                        "weight: it is f32, but the other parameters are f64");
    om_module_destroy(trees[0]);
    om_module_destroy(trees[2]);
    assert_true(floats(om_module_tensor(trees[1], "a.gain"))[0] == 5);
    assert_int_equal(om_module_trainable_count(trees[1]), 1);
    om_module_destroy(trees[1]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(borrowed_memory_is_released_after_its_last_use),
        cmocka_unit_test(a_held_value_outlives_its_scope_and_stays_on_the_tape),
        cmocka_unit_test(shared_results_go_on_any_thread_and_outlive_their_context),
        cmocka_unit_test(kept_plans_are_told_apart),
        cmocka_unit_test(a_run_is_interrupted_unless_it_assigns),
        cmocka_unit_test(a_shared_parameter_outlives_its_first_tree),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
