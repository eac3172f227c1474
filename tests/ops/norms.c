/* The norms' running statistics, edge cases and cost to a tape. */
#include "graph/tape.h"
#include "ops/numbers.h"

static void running_statistics(void **state) {
    om_context *ctx = *state;
    om_value *x = value_of(ctx, OM_SHAPE(2, 2), OM_F32, NUMBERS(1, 10, 3, 20));
    om_tensor *mean = tensor_of(OM_SHAPE(2), OM_F32, NUMBERS(4, 5));
    om_tensor *variance = tensor_of(OM_SHAPE(2), OM_F32, NUMBERS(1, 1));
    om_value *y = om_batch_norm_train(ctx, x, NULL, NULL, mean, variance,
                                      OM_BATCH_NORM(.epsilon = 3, .momentum = 0.25));
    assert_numbers(ctx, y, -0.5, -5 / sqrt(28), 0.5, 5 / sqrt(28));
    assert_numbers(ctx, om_variable(ctx, mean), 3.5, 7.5);
    assert_numbers(ctx, om_variable(ctx, variance), 1.25, 13.25);

    om_batch_norm_train(ctx, x, NULL, NULL, mean, NULL, NULL);
    assert_numbers(ctx, om_variable(ctx, mean), 3.35, 8.25);
    om_tensor_release(mean);
    om_tensor_release(variance);
}

static void an_empty_batch_changes_nothing(void **state) {
    om_context *ctx = *state;
    om_value *x = value_of(ctx, OM_SHAPE(0, 2, 3), OM_F32, NULL);
    om_value *gamma = value_of(ctx, OM_SHAPE(2), OM_F32, NUMBERS(1, 2));
    om_tensor *running = tensor_of(OM_SHAPE(2), OM_F32, NUMBERS(4, 5));
    om_tape *tape = om_tape_open(ctx, 1, &gamma, NULL);
    om_value *y = om_batch_norm_train(ctx, x, gamma, NULL, running, running, NULL);
    assert_numbers(ctx, slope_of(ctx, tape, y), 0, 0);
    assert_numbers(ctx, om_variable(ctx, running), 4, 5);
    om_tensor_release(running);
}

/* Group norm adds up the channels' moments, where layer norm takes a group's at once. */
static void group_norm_is_layer_norm_of_each_group(void **state) {
    om_context *ctx = *state;
    for (uint64_t seed = 0; seed < 20; seed++) {
        dice d = {.seed = seed};
        int64_t groups = roll(&d, 1, 4);
        om_shape shape =
            OM_SHAPE(roll(&d, 1, 3), groups * roll(&d, 3, 6), roll(&d, 1, 5), roll(&d, 1, 5));
        shape.rank = roll(&d, 2, 4);
        om_value *x = random_constant(ctx, &d, shape, 0, 4);
        om_value *rows = om_reshape(ctx, x, 2, (int64_t[]){shape.dims[OM_N] * groups, -1});
        om_value *y = om_layer_norm(ctx, rows, NULL, NULL, NULL);
        om_tensor *expected = contents_of(ctx, om_reshape(ctx, y, shape.rank, shape.dims));
        om_tensor *got =
            contents_of(ctx, om_group_norm(ctx, x, NULL, NULL, OM_GROUP_NORM(.groups = groups)));
        assert_true(relative_error(expected, got) < 1e-5);
        om_tensor_release(expected);
        om_tensor_release(got);
    }
}

static void a_tape_keeps_only_the_input(void **state) {
    om_context *ctx = *state;
    om_shape shape = OM_SHAPE(2, 4, 3, 3);
    om_value *in[] = {random_constant(ctx, &(dice){0}, shape, 0, 1),
                      value_of(ctx, OM_SHAPE(4), OM_F32, NULL),
                      value_of(ctx, OM_SHAPE(4), OM_F32, NULL)};
    om_tape *tape = om_tape_open(ctx, 3, in, NULL);
    om_scope_open(ctx);
    assert_non_null(om_batch_norm_train(ctx, in[0], in[1], in[2], NULL, NULL, NULL));
    assert_non_null(om_group_norm(ctx, in[0], in[1], in[2], OM_GROUP_NORM(.groups = 2)));
    om_scope_close(ctx);
    int kept = 0;
    for (int i = 0; i < tape->count; i++) {
        const om_value *value = tape->entries[i].value;
        kept += value->holds > 0 && om_shape_count(&value->shape) == om_shape_count(&shape);
    }
    assert_int_equal(kept, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EVERY_DEVICE(running_statistics),
        ON_EVERY_DEVICE(an_empty_batch_changes_nothing),
        ON_EVERY_DEVICE(group_norm_is_layer_norm_of_each_group),
        ON_DEVICE(a_tape_keeps_only_the_input, "cpu"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
