/* Faults that verifying must catch and name. The linker's --wrap puts them into the engine. */
#include "backends/cpu/cpu.h"
#include "formats/scratch.h"
#include "ops/conv.h"
#include "ops/elementwise.h"
#include "ops/integer.h"
#include "ops/pool.h"
#include "passes/passes.h"
#include "runtime/device.h"
#include "tasks/small_run.h"
#include "tasks/verify/compare.h"

#include <math.h>

static struct faults {
    const om_op *op;   /* Its kernel is wrong, */
    const char *layer; /* in this layer alone unless NULL, */
    float error;       /* by this much in its last element. */
    bool simplify, lower, fold, memory;
} faults;

static void (*right_run)(const om_step *step, const om_operands *operands);

static void wrong_run(const om_step *step, const om_operands *operands) {
    right_run(step, operands);
    const om_value *out = step->node->out;
    int64_t last = om_shape_count(&out->shape) - 1;
    if (out->dtype == OM_F32) {
        operands->out[last] += faults.error;
    } else {
        ((uint8_t *)operands->out)[last] ^= 1;
    }
}

static om_status wrong_prepare(const om_device *device, om_step *step) {
    om_status status = om_cpu_backend.prepare(device, step);
    if (status == OM_OK && step->node->op == faults.op &&
        (!faults.layer || strcmp(step->node->name, faults.layer) == 0)) {
        right_run = step->run;
        step->run = wrong_run;
    }
    return status;
}

__typeof__(om_device_open) __real_om_device_open, __wrap_om_device_open;
__typeof__(om_simplify) __real_om_simplify, __wrap_om_simplify;
__typeof__(om_lower_to_integers) __real_om_lower_to_integers, __wrap_om_lower_to_integers;
__typeof__(om_fold_batch_norm) __real_om_fold_batch_norm, __wrap_om_fold_batch_norm;
__typeof__(om_plan_memory) __real_om_plan_memory, __wrap_om_plan_memory;

om_status __wrap_om_device_open(const om_device_options *options, om_device *device) {
    static om_backend wrong;
    om_status status = __real_om_device_open(options, device);
    if (status == OM_OK && device->backend == &om_cpu_backend) {
        wrong = om_cpu_backend;
        wrong.prepare = wrong_prepare;
        device->backend = &wrong;
    }
    return status;
}

om_status __wrap_om_simplify(om_graph *graph) {
    for (int i = 0; faults.simplify && i < graph->node_count; i++) {
        om_node *node = graph->nodes[i];
        node->op = node->op == &om_op_add ? &om_op_mul : node->op;
    }
    return __real_om_simplify(graph);
}

om_status __wrap_om_lower_to_integers(om_graph *graph) {
    for (int i = 0; faults.lower && i < graph->node_count; i++) {
        if (om_is_conv(graph->nodes[i])) {
            graph->nodes[i]->in[OM_CONV_BIAS] = NULL;
        }
    }
    return __real_om_lower_to_integers(graph);
}

om_status __wrap_om_fold_batch_norm(om_graph *graph, const om_backend *backend) {
    om_status status = __real_om_fold_batch_norm(graph, backend);
    for (int i = 0; faults.fold && i < graph->node_count; i++) {
        const om_node *node = graph->nodes[i];
        if (om_is_conv(node) && node->in[OM_CONV_SCALE]) {
            om_constant_floats(node->in[OM_CONV_BIAS])[1] += 0.5F;
        }
    }
    return status;
}

/* The fault forgets a block's input, which the last convolution still needs. Where that is read
 * once more, as it is when steps are looked at, nothing goes wrong. */
om_status __wrap_om_plan_memory(const om_graph *graph, const om_step *steps, size_t alignment,
                                size_t *offsets, size_t *arena_bytes) {
    om_status status = __real_om_plan_memory(graph, steps, alignment, offsets, arena_bytes);
    for (int i = 0; faults.memory && i < graph->node_count; i++) {
        const om_node *node = graph->nodes[i];
        const om_value *residual = om_is_conv(node) ? node->in[OM_CONV_RESIDUAL] : NULL;
        if (residual && node->in[OM_CONV_INPUT]->uses == 1) {
            offsets[node->in[OM_CONV_INPUT]->index] = offsets[residual->index];
        }
    }
    return status;
}

static om_verify_result verify(const char *source, const char *name, struct faults with) {
    om_verify_suite *suite = NULL;
    assert_ok(om_verify_list(source, &suite));
    int32_t index = 0;
    while (om_verify_case_at(suite, index) &&
           strcmp(om_verify_case_at(suite, index)->name, name) != 0) {
        index++;
    }
    const om_verify_options *options =
        OM_VERIFY(.device = OM_DEVICE(.threads = 1), .image_size = 32);
    om_verify_result result = {.size = sizeof result};
    faults = (struct faults){0};
    assert_ok(om_verify_run(om_verify_case_at(suite, index), options, &result));
    assert_string_equal(result.message, "");
    assert_int_equal(result.verdict, OM_VERDICT_PASSED);
    faults = with;
    assert_ok(om_verify_run(om_verify_case_at(suite, index), options, &result));
    faults = (struct faults){0};
    om_verify_suite_destroy(suite);
    assert_int_equal(result.verdict, OM_VERDICT_FAILED);
    return result;
}

static void assert_has(const char *text, const char *words) {
    if (!strstr(text, words)) {
        fail_msg("\"%s\" lacks \"%s\"", text, words);
    }
}

static void a_wrong_kernel_is_named_with_its_one_wrong_element(void **state) {
    (void)state;
    om_verify_result result =
        verify(NULL, "conv/3x3", (struct faults){&om_op_conv2d, .error = 2e-3F});
    assert_has(result.message, "at [0, 47, 13, 12] expected");
    assert_has(result.message, " 1 of 8736 elements");
    assert_has(result.kernel, "f32_");
    assert_has(result.cause, result.kernel);
    assert_string_equal(result.layer, "conv2d");
    assert_string_equal(result.pass, "");

    result = verify(NULL, "pool/max", (struct faults){&om_op_max_pool2d, .error = NAN});
    assert_has(result.message, "nan");
    assert_string_equal(result.layer, "max_pool2d");
}

static void one_wrong_bit_of_int8_is_caught(void **state) {
    (void)state;
    om_verify_result result = verify(NULL, "qconv/1x1_16-3@8", (struct faults){.op = &om_op_qconv});
    assert_has(result.message, "at [0, 2, 7, 7]");
    assert_has(result.cause, "qconv");
}

static void a_wrong_pass_is_named(void **state) {
    (void)state;
    om_verify_result result = verify(NULL, "block/bottleneck", (struct faults){.fold = true});
    assert_string_equal(result.pass, "fold_batch_norm");
    assert_has(result.cause, "until the pass fold_batch_norm");
    result = verify(NULL, "block/bottleneck", (struct faults){.memory = true});
    assert_string_equal(result.pass, "plan_memory");
}

static void so_is_one_that_the_reference_device_runs_too(void **state) {
    (void)state;
    assert_string_equal(verify(NULL, "block/bottleneck", (struct faults){.simplify = true}).pass,
                        "simplify");
    assert_string_equal(verify(NULL, "qconv/1x1_16-3@8", (struct faults){.lower = true}).pass,
                        "lower_to_integers");
}

static void a_models_first_wrong_layer_is_named(void **state) {
    (void)state;
    write_model();
    const char *file = "model.safetensors";
    om_verify_result result =
        verify(file, file, (struct faults){&om_op_conv2d, "layer2.1.conv2", .error = 0.5F});
    assert_string_equal(result.layer, "layer2.1.conv2");
    assert_string_equal(result.pass, "");
    assert_true(result.step > 5);
    assert_string_equal(verify(file, file, (struct faults){.fold = true}).pass, "fold_batch_norm");
}

static bool agree(om_dtype dtype, void *expected, void *got) {
    om_tensor a = {.shape = OM_SHAPE(1), .dtype = dtype, .data = expected};
    om_tensor b = {.shape = OM_SHAPE(1), .dtype = dtype, .data = got};
    return !om_difference_of(&a, &b, (om_tolerance){.floats = {0.25, 0.5}}).fails;
}

static void the_tolerance_is_relative_to_what_was_expected(void **state) {
    (void)state;
    static const struct {
        float expected, got;
        bool agree;
    } pairs[] = {{2, 3.25F, true},
                 {2, 3.26F, false},
                 {3.26F, 2, true},
                 {NAN, NAN, true},
                 {NAN, 1, false},
                 {1, NAN, false},
                 {INFINITY, 1, false},
                 {INFINITY, INFINITY, true},
                 {INFINITY, -INFINITY, false}};
    for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++) {
        assert_int_equal(agree(OM_F32, &(float){pairs[i].expected}, &(float){pairs[i].got}),
                         pairs[i].agree);
    }
    assert_false(agree(OM_I64, &(int64_t){INT64_MAX}, &(int64_t){INT64_MAX - 1}));
}

static void wrong_arguments_are_no_verdict(void **state) {
    (void)state;
    om_verify_suite *suite = NULL;
    assert_ok(om_verify_list(NULL, &suite));
    const om_verify_case *first = om_verify_case_at(suite, 0);
    om_verify_result result = {0};
    assert_fails(om_verify_run(first, NULL, &result), OM_ERROR_ARGUMENT, "size");
    result.size = sizeof result;
    assert_fails(om_verify_run(first, OM_VERIFY(.atol = &(double){NAN}), &result),
                 OM_ERROR_ARGUMENT, "finite");
    assert_null(om_verify_case_at(suite, -1));
    om_verify_suite_destroy(suite);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wrong_kernel_is_named_with_its_one_wrong_element),
        cmocka_unit_test(one_wrong_bit_of_int8_is_caught),
        cmocka_unit_test(a_wrong_pass_is_named),
        cmocka_unit_test(so_is_one_that_the_reference_device_runs_too),
        scratch_test(a_models_first_wrong_layer_is_named),
        cmocka_unit_test(the_tolerance_is_relative_to_what_was_expected),
        cmocka_unit_test(wrong_arguments_are_no_verdict),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
