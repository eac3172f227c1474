#include "derivatives/programs.h"

#include "core/error.h"
#include "support/tensors.h"

const way ways[WAYS] = {
    {"eager on reference", "reference", OM_F64, false},
    {"compiled for reference", "reference", OM_F64, true},
    {"eager on cpu", "cpu", OM_F32, false},
    {"compiled for cpu", "cpu", OM_F32, true},
};

om_status program_open(program *p, const way *how) {
    const om_device_options *device = OM_DEVICE(.device = how->device, .threads = 1);
    return how->compiled ? om_function_create(p->body, p->user, p->input_count, p->output_count,
                                              device, &p->function)
                         : om_context_create(device, &p->ctx);
}

om_status program_run(const program *p, om_tensor *const *inputs, om_tensor **outputs) {
    if (p->function) {
        return om_function_run(p->function, inputs, outputs);
    }
    om_value *values[MOST_RESULTS] = {0};
    om_value *results[MOST_RESULTS] = {0};
    om_scope_open(p->ctx);
    for (int i = 0; i < p->input_count; i++) {
        values[i] = om_variable(p->ctx, inputs[i]);
    }
    p->body(p->ctx, values, results, p->user);
    om_status status = om_context_status(p->ctx);
    if (status != OM_OK) {
        om_set_error("%s", om_context_error(p->ctx));
    }
    for (int j = 0; status == OM_OK && j < p->output_count; j++) {
        status = om_read(p->ctx, results[j], OM_NCHW, &outputs[j]);
    }
    om_scope_close(p->ctx);
    return status;
}

void program_close(program *p) {
    om_function_destroy(p->function);
    om_context_destroy(p->ctx);
    p->function = NULL;
    p->ctx = NULL;
}

static om_status run_on_number(program *p, const way *how, double x, om_tensor **outputs) {
    om_tensor *input = NULL;
    assert_ok(om_tensor_create(0, NULL, OM_TENSOR(.dtype = how->dtype), &input));
    om_set_number(om_tensor_data(input), how->dtype, 0, x);
    assert_ok(program_open(p, how));
    om_status status = program_run(p, &input, outputs);
    program_close(p);
    om_tensor_release(input);
    return status;
}

void assert_gives(om_trace_fn *body, void *user, double x, int count, const double *expected) {
    for (const way *how = ways; how < ways + WAYS; how++) {
        program p = {body, user, .input_count = 1, .output_count = count};
        om_tensor *outputs[MOST_RESULTS] = {0};
        assert_ok(run_on_number(&p, how, x, outputs));
        for (int j = 0; j < count; j++) {
            assert_int_equal(om_tensor_count(outputs[j]), 1);
            double got = om_number_at(om_tensor_data(outputs[j]), how->dtype, 0);
            double tolerance = how->dtype == OM_F64 ? 1e-14 : 1e-6;
            if (!(fabs(got - expected[j]) <= tolerance * fabs(expected[j]))) {
                fail_msg("%s: output %d is %.17g, not %.17g", how->name, j, got, expected[j]);
            }
            om_tensor_release(outputs[j]);
        }
    }
}

static void drop_outputs(om_context *ctx, om_value *const *inputs, om_value **outputs, void *user) {
    (void)outputs;
    const program *inner = user;
    om_value *dropped[MOST_RESULTS] = {0};
    inner->body(ctx, inputs, dropped, inner->user);
}

void assert_refused(om_trace_fn *body, void *user, om_status status, const char *words) {
    program inner = {.body = body, .user = user};
    for (const way *how = ways; how < ways + WAYS; how++) {
        program p = {drop_outputs, &inner, .input_count = 1};
        assert_fails(run_on_number(&p, how, 1, NULL), status, words);
    }
}
