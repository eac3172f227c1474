/* Training when memory runs out, and how much it holds when it does not. */
#include "core/arithmetic.h"
#include "core/error.h"
#include "derivatives/programs.h"
#include "support/allocations.h"
#include "support/failures.h"
#include "support/tensors.h"

#if defined(TEST_UNDER_EMULATOR) || defined(__SANITIZE_THREAD__)
enum { LONG_RUN = 100 };
#else
enum { LONG_RUN = 1000 };
#endif

enum { BATCH = 2, CHANNELS = 2, MOST_PARAMETERS = 8 };

typedef struct job {
    const char *name;
    om_trace_fn *body;
    int side; /* Of the images. */
    bool adamw, recompute;
    om_hvp_form form;
    bool is_variant; /* Eagerly it mostly repeats the allocations of the job before. */
} job;

typedef struct trainer {
    const job *job;
    om_module *model;
    om_optimizer *optimizer;
    om_tensor *batch[2];
    om_value *const *inputs;
    om_tensor *loss;
    program program;
} trainer;

static om_value *pool(om_context *ctx, const om_module *module, om_value *x, om_mode mode,
                      void *user) {
    (void)module;
    (void)mode;
    (void)user;
    om_value *pooled = om_max_pool2d(ctx, om_relu(ctx, x), NULL);
    return om_reshape(ctx, pooled, 2, (int64_t[]){BATCH, CHANNELS});
}

static om_value *loss_in(om_context *ctx, const trainer *t, om_mode mode) {
    return om_cross_entropy(ctx, om_forward(ctx, t->model, t->inputs[0], mode), t->inputs[1], NULL);
}

static void train(om_context *ctx, om_value *const *inputs, om_value **outputs, void *user) {
    trainer *t = user;
    t->inputs = inputs;
    om_tape *tape = om_optimizer_tape(ctx, t->optimizer, OM_TAPE(.recompute = t->job->recompute));
    outputs[0] = loss_in(ctx, t, OM_TRAIN);
    om_optimizer_step(ctx, t->optimizer, tape, outputs[0]);
}

static om_value *probe(om_context *ctx, om_value *const *parameters, void *user) {
    (void)parameters;
    return loss_in(ctx, user, OM_PROBE);
}

static void curvature(om_context *ctx, om_value *const *inputs, om_value **outputs, void *user) {
    trainer *t = user;
    t->inputs = inputs;
    om_value *parameters[MOST_PARAMETERS];
    om_value *products[MOST_PARAMETERS];
    om_module_variables(ctx, t->model, parameters);
    om_hvp(ctx, probe, t, om_module_trainable_count(t->model), parameters, parameters, products,
           OM_HVP(.form = t->job->form, .recompute = t->job->recompute));
    outputs[0] = products[0];
}

/* Its values are large enough to be mapped, and to be recycled. */
static void descend(om_context *ctx, om_value *const *inputs, om_value **outputs, void *user) {
    (void)user;
    om_tape *tape = om_tape_open(ctx, 1, inputs, NULL);
    om_value *gradient = NULL;
    om_value *y = om_avg_pool2d(ctx, om_exp(ctx, inputs[0]), OM_POOL2D(.window = {1, 2}));
    om_grad(ctx, tape, om_sum(ctx, om_mul(ctx, y, y), NULL), 1, &gradient);
    outputs[0] = om_sub(ctx, inputs[0], gradient);
}

static om_value *rounded(om_context *ctx, om_value *x, double step) {
    om_value *scale = om_scalar(ctx, OM_F32, step);
    om_value *zero = om_scalar(ctx, OM_I8, 1);
    return om_dequantize(ctx, om_quantize(ctx, x, scale, zero, 0), scale, zero, 0);
}

/* Passes through each rewrite that lowers to integers. */
static void quantized(om_context *ctx, om_value *const *inputs, om_value **outputs, void *user) {
    const trainer *t = user;
    om_value *w = rounded(ctx, om_constant(ctx, om_module_parameter(t->model, 0)->tensor), 0.01);
    om_value *x = rounded(ctx, inputs[0], 0.02);
    om_value *y = om_conv2d(ctx, x, w, NULL, OM_CONV2D(.padding_mode = OM_PAD_SAME));
    y = om_concat(ctx, 2, (om_value *[]){y, om_mul(ctx, x, rounded(ctx, om_tanh(ctx, x), 0.01))},
                  OM_C);
    y = om_max_pool2d(ctx, rounded(ctx, y, 0.03), OM_POOL2D(.window = {2, 2}));
    outputs[0] = om_avg_pool2d(ctx, y, NULL);
}

static om_status build_model(trainer *t, om_dtype dtype) {
    OM_TRY(om_module_create(OM_MODULE(.dtype = dtype), &t->model));
    om_nn_conv2d(t->model, "conv", CHANNELS, CHANNELS, 3, 3, false, NULL);
    om_nn_batch_norm(t->model, "norm", CHANNELS, NULL);
    om_nn_module(t->model, "pool", pool, NULL);
    om_nn_dropout(t->model, "dropout", 0.25);
    om_nn_dense(t->model, "head", CHANNELS, 2, true);
    OM_TRY(om_module_status(t->model));
    return t->job->adamw
               ? om_adamw_create(t->model, 1e-3, OM_ADAMW(.weight_decay = 0.01), &t->optimizer)
               : om_sgd_create(t->model, 0.01, OM_SGD(.momentum = 0.9), &t->optimizer);
}

static om_status start(trainer *t, const job *what, const way *how) {
    *t = (trainer){what, .program = {what->body, t, .input_count = 2, .output_count = 1}};
    OM_TRY(what->body == descend ? OM_OK : build_model(t, how->dtype));
    const int64_t dims[] = {BATCH, CHANNELS, what->side, what->side};
    OM_TRY(om_tensor_create(4, dims, OM_TENSOR(.dtype = how->dtype), &t->batch[0]));
    OM_TRY(om_tensor_create(1, dims, OM_TENSOR(.dtype = OM_I64), &t->batch[1]));
    for (int64_t i = om_shape_count(&t->batch[0]->shape) - 1; i >= 0; i--) {
        om_set_number(t->batch[0]->data, how->dtype, i, om_random_uniform(1, (uint64_t)i, -1, 1));
    }
    return program_open(&t->program, how);
}

/* A compiled function writes over the last step's output. */
static om_status take_step(trainer *t) {
    if (t->program.ctx) {
        om_tensor_release(t->loss);
        t->loss = NULL;
    }
    return program_run(&t->program, t->batch, &t->loss);
}

static void finish(trainer *t) {
    program_close(&t->program);
    om_tensor_release(t->loss);
    om_tensor_release(t->batch[0]);
    om_tensor_release(t->batch[1]);
    om_optimizer_destroy(t->optimizer);
    om_module_destroy(t->model);
}

static const job jobs[] = {
    {"SGD", train, .side = 4},
    {"AdamW", train, .side = 4, .adamw = true, .recompute = true, .is_variant = true},
    {"forward over reverse", curvature, .side = 4, .form = OM_FORWARD_OVER_REVERSE},
    {"reverse over reverse", curvature, .side = 4, .form = OM_REVERSE_OVER_REVERSE,
     .is_variant = true},
    {"reverse over forward", curvature, .side = 4, .form = OM_REVERSE_OVER_FORWARD,
     .is_variant = true, .recompute = true},
    {"integers", quantized, .side = 4, .is_variant = true},
    {"large values", descend, .side = 96},
};

static const way *const eager = &ways[2];
static const way *const compiled = &ways[3];

static int64_t held_bytes(void) {
    allocation_counters now = count_allocations();
    return now.live_bytes + now.mapped_bytes;
}

static uint64_t digest_of(const om_tensor *tensor) {
    return om_hash_bytes(0, tensor->data, om_tensor_bytes(tensor));
}

typedef struct trial {
    const job *what;
    const way *how;
} trial;

static om_status start_and_step(void *user, uint64_t *digest) {
    const trial *self = user;
    trainer t;
    start_failing();
    om_status status = start(&t, self->what, self->how);
    status = stop_failing(status == OM_OK ? take_step(&t) : status);
    *digest = status == OM_OK ? digest_of(t.loss) : 0;
    finish(&t);
    return status;
}

static void an_eager_step_survives_any_failure(void **state) {
    (void)state;
    for (size_t i = 0; i < OM_COUNT(jobs); i++) {
        fail_each_allocation(jobs[i].name, start_and_step, &(trial){&jobs[i], eager},
                             jobs[i].is_variant ? 200 : EVERY_PATH);
    }
}

static void compiling_survives_any_failure(void **state) {
    (void)state;
    for (size_t i = 0; i < OM_COUNT(jobs); i++) {
        fail_each_allocation(jobs[i].name, start_and_step, &(trial){&jobs[i], compiled},
                             EVERY_PATH);
    }
}

static om_status take_two_steps(void *second_loss, uint64_t *digest) {
    trainer t;
    assert_ok(start(&t, &jobs[0], compiled));
    start_failing();
    om_status status = stop_failing(take_step(&t));
    assert_ok(status == OM_OK ? OM_OK : take_step(&t));
    assert_ok(take_step(&t));
    uint64_t *expected = second_loss;
    *digest = digest_of(t.loss);
    *expected = *expected ? *expected : *digest;
    assert_int_equal(*digest, *expected);
    finish(&t);
    return status;
}

/* A failed run must have assigned nothing, and must leave the function usable. */
static void a_function_runs_again_after_a_failure(void **state) {
    (void)state;
    fail_each_allocation("a first step", take_two_steps, &(uint64_t){0}, 60);
}

static void a_steady_compiled_step_allocates_nothing(void **state) {
    (void)state;
    for (size_t i = 0; i < OM_COUNT(jobs); i++) {
        trainer t;
        assert_ok(start(&t, &jobs[i], compiled));
        assert_ok(take_step(&t));
        int64_t before = count_allocations().requests;
        for (int step = 1; step <= 10; step++) {
            assert_ok(t.optimizer ? om_optimizer_set_rate(t.optimizer, 0.01 / step) : OM_OK);
            assert_ok(take_step(&t));
        }
        assert_int_equal(count_allocations().requests, before);
        finish(&t);
    }
}

static void eager_steps_leave_memory_flat(void **state) {
    (void)state;
    for (size_t i = 0; i < OM_COUNT(jobs); i++) {
        trainer t;
        int64_t settled = 0;
        assert_ok(start(&t, &jobs[i], eager));
        for (int step = 1; step <= (jobs[i].body == train ? LONG_RUN : 20); step++) {
            assert_ok(take_step(&t));
            settled = step == 10 ? held_bytes() : settled;
        }
        assert_true(settled > 0);
        assert_int_equal(held_bytes(), settled);
        finish(&t);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_steady_compiled_step_allocates_nothing),
        cmocka_unit_test(eager_steps_leave_memory_flat),
        cmocka_unit_test(an_eager_step_survives_any_failure),
        cmocka_unit_test(compiling_survives_any_failure),
        cmocka_unit_test(a_function_runs_again_after_a_failure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
