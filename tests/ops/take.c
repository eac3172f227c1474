/* What take gives for known indices, and how it fails for others, on every device. */
#include "core/arithmetic.h"
#include "support/gpu.h"

enum { ROWS = 3, COLUMNS = 5000, PICKS = 4 };

/* The rows taken, and the gradient of the sum of their squares. */
static void take_and_back(om_context *ctx, om_value *const *inputs, om_value **outputs,
                          void *user) {
    (void)user;
    om_tape *tape = om_tape_open(ctx, 1, inputs, NULL);
    outputs[0] = om_take(ctx, inputs[0], inputs[1], -2);
    om_grad(ctx, tape, om_sum(ctx, om_mul(ctx, outputs[0], outputs[0]), NULL), 1, &outputs[1]);
}

static void on_device(const char *device) {
    om_function *function = NULL;
    assert_ok(
        om_function_create(take_and_back, NULL, 2, 2, OM_DEVICE(.device = device), &function));
    om_tensor *x = random_tensor(&(dice){0}, OM_SHAPE(ROWS, COLUMNS), OM_NCHW, -1, 1);
    om_tensor *indices = zero_tensor(OM_SHAPE(2, 2), OM_NCHW);
    om_tensor *outputs[] = {zero_tensor(OM_SHAPE(2, 2, COLUMNS), OM_NCHW),
                            zero_tensor(x->shape, OM_NCHW)};
    memcpy(indices->data, (float[PICKS]){2, -3, -1, 2}, PICKS * sizeof(float));
    assert_ok(om_function_run(function, (om_tensor *[]){x, indices}, outputs));
    static const size_t rows[PICKS] = {2, 0, 2, 2};
    for (size_t pick = 0; pick < PICKS; pick++) {
        assert_memory_equal(floats(outputs[0]) + pick * COLUMNS, floats(x) + rows[pick] * COLUMNS,
                            COLUMNS * sizeof(float));
    }
    static const float factors[ROWS] = {2, 0, 6};
    for (int i = 0; i < ROWS * COLUMNS; i++) {
        assert_float_equal(floats(outputs[1])[i], factors[i / COLUMNS] * floats(x)[i], 1e-6);
    }
    static const float strays[] = {ROWS, -ROWS - 1, 0x1p32F, -INFINITY};
    for (size_t i = 0; i < OM_COUNT(strays); i++) {
        floats(indices)[1] = strays[i];
        assert_int_equal(om_function_run(function, (om_tensor *[]){x, indices}, outputs),
                         OM_ERROR_ARGUMENT);
        assert_non_null(strstr(om_last_error(), "take: index 1 is "));
    }
    om_tensor_release(outputs[0]);
    om_tensor_release(outputs[1]);
    om_tensor_release(indices);
    om_tensor_release(x);
    om_function_destroy(function);
}

static void every_device(void **state) {
    (void)state;
    on_device("reference");
    on_device("cpu");
    if (gpu_under_test()) {
        on_device(gpu_under_test());
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_device)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
