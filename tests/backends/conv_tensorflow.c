/* TensorFlow's cases for convolution and its gradients: in both layouts, eagerly and as a graph, on
 * every back end. The file's "about" entry explains them. */
#include "backends/reference/places.h"
#include "support/gpu.h"

#include <jansson.h>
#include <stdio.h>

static int64_t integer_at(const json_t *test, const char *key, size_t index) {
    return json_integer_value(json_array_get(json_object_get(test, key), index));
}

static bool says(const json_t *test, const char *key, const char *text) {
    return strcmp(json_string_value(json_object_get(test, key)), text) == 0;
}

/* One of the three tensors of a case. The file has filters as HWIO and images as NHWC. */
typedef struct operand {
    om_shape shape;
    bool is_filter;
} operand;

static operand operand_of(const json_t *test, const char *key, bool is_filter) {
    static const size_t axes[2][4] = {{0, 3, 1, 2}, {3, 2, 0, 1}};
    operand result = {.shape.rank = 4, .is_filter = is_filter};
    for (int i = 0; i < 4; i++) {
        result.shape.dims[i] = integer_at(test, key, axes[is_filter][i]);
    }
    return result;
}

static int64_t index_in_file(const operand *of, om_layout layout, int64_t index) {
    const int64_t *dims = of->shape.dims;
    om_place at = om_place_of(&of->shape, layout, index);
    return of->is_filter ? ((at.y * dims[3] + at.x) * dims[1] + at.c) * dims[0] + at.n
                         : om_index_of(&of->shape, OM_NHWC, at);
}

static om_tensor *counting_tensor(operand of, om_layout layout) {
    om_tensor *tensor = zero_tensor(of.shape, layout);
    for (int64_t i = 0; i < om_shape_count(&of.shape); i++) {
        floats(tensor)[i] = (float)(index_in_file(&of, layout, i) + 1);
    }
    return tensor;
}

static operand result_of(const json_t *test) {
    return operand_of(test, "expected_sizes", says(test, "kind", "filter_gradient"));
}

static void trace(om_context *ctx, om_value *const *in, om_value **out, void *test) {
    om_conv2d_options options = {
        .size = sizeof options,
        .padding_mode = says(test, "padding", "SAME") ? OM_PAD_SAME : OM_PAD_VALID,
        .groups = (int32_t)json_integer_value(json_object_get(test, "groups"))};
    for (size_t axis = 0; axis < 2; axis++) {
        options.stride[axis] = (int32_t)integer_at(test, "strides", axis);
        options.dilation[axis] = (int32_t)integer_at(test, "dilations", axis);
    }
    operand result = result_of(test);
    if (says(test, "kind", "forward")) {
        *out = om_conv2d(ctx, in[0], in[1], NULL, &options);
    } else if (result.is_filter) {
        *out = om_conv2d_filter_grad(ctx, in[0], in[1], result.shape.dims, &options);
    } else {
        *out = om_conv2d_input_grad(ctx, in[0], in[1], result.shape.dims, &options);
    }
}

static om_tensor *run_eagerly(json_t *test, const char *device, om_tensor *const *inputs) {
    om_context *ctx = NULL;
    assert_ok(om_context_create(OM_DEVICE(.device = device), &ctx));
    om_value *in[] = {om_variable(ctx, inputs[0]), om_variable(ctx, inputs[1])};
    om_value *out = NULL;
    trace(ctx, in, &out, test);
    om_tensor *result = NULL;
    assert_ok(om_read(ctx, out, inputs[0]->layout, &result));
    om_context_destroy(ctx);
    return result;
}

static om_tensor *run_as_graph(json_t *test, const char *device, om_tensor *const *inputs) {
    om_function *function = NULL;
    assert_ok(om_function_create(trace, test, 2, 1, OM_DEVICE(.device = device), &function));
    om_tensor *result = zero_tensor(result_of(test).shape, inputs[0]->layout);
    assert_ok(om_function_run(function, inputs, &result));
    om_function_destroy(function);
    return result;
}

static void check(json_t *test, om_layout layout, const char *device, bool eager) {
    operand result = result_of(test);
    operand dy = operand_of(test, "out_backprop_sizes", false);
    operand first =
        says(test, "kind", "input_gradient") ? dy : operand_of(test, "input_sizes", false);
    operand second = result.is_filter ? dy : operand_of(test, "filter_sizes", true);
    om_tensor *inputs[] = {counting_tensor(first, layout), counting_tensor(second, layout)};
    om_tensor *got = (eager ? run_eagerly : run_as_graph)(test, device, inputs);
    om_tensor *expected = zero_tensor(result.shape, layout);
    for (int64_t i = 0; i < om_shape_count(&result.shape); i++) {
        floats(expected)[i] =
            (float)integer_at(test, "expected", (size_t)index_in_file(&result, layout, i));
    }
    if (relative_error(expected, got) > 2e-6) {
        fail_msg("%s, %s, layout %d, %s: error %g",
                 json_string_value(json_object_get(test, "name")), device, layout,
                 eager ? "eager" : "graph", relative_error(expected, got));
    }
    om_tensor_release(inputs[0]);
    om_tensor_release(inputs[1]);
    om_tensor_release(got);
    om_tensor_release(expected);
}

static void every_case(void **state) {
    json_t *cases = json_object_get(*state, "cases");
    assert_true(json_array_size(cases) > 0);
    for (size_t i = 0; i < json_array_size(cases); i++) {
        for (int way = 0; way < 8; way++) {
            check(json_array_get(cases, i), way & 1 ? OM_NHWC : OM_NCHW,
                  way & 2 ? "cpu" : "reference", way & 4);
        }
        if (gpu_under_test()) {
            check(json_array_get(cases, i), (om_layout)(i % 2), gpu_under_test(), i / 2 % 2);
        }
    }
}

int main(void) {
    json_error_t error;
    json_t *file = json_load_file(OMMAT_SHARED_DATA "/conv2d_cases.json", 0, &error);
    if (!file) {
        printf("%s\n", error.text);
        return json_error_code(&error) == json_error_cannot_open_file ? TEST_SKIPPED : 1;
    }
    const struct CMUnitTest tests[] = {cmocka_unit_test_prestate(every_case, file)};
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    json_decref(file);
    return failures;
}
