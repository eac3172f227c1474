/* A module's and an optimizer's tensors, to a file and back. */
#include "formats/safetensors.h"
#include "formats/scratch.h"
#include "nn/fixtures.h"

#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

enum { ROWS = 3, WIDTH = 5 };

typedef struct learner {
    om_module *net;
    om_optimizer *optimizer;
} learner;

/* Odd counts of floats come before dropout's 64-bit generator. */
static learner new_learner(uint64_t seed, om_dtype dtype, int32_t outputs) {
    learner self = {.net = new_root(seed, dtype)};
    om_nn_dense(self.net, "first", WIDTH, 7, true);
    om_nn_dropout(self.net, "dropout", 0.3);
    om_nn_dense(self.net, "last", 7, outputs, true);
    assert_ok(om_adamw_create(self.net, 0.01 * (double)seed, NULL, &self.optimizer));
    return self;
}

static void free_learner(const learner *self) {
    om_optimizer_destroy(self->optimizer);
    om_module_destroy(self->net);
}

static void take_step(const learner *self, om_dtype dtype) {
    om_context *ctx = new_context("reference");
    om_tape *tape = om_optimizer_tape(ctx, self->optimizer, NULL);
    om_value *x = om_broadcast(ctx, om_scalar(ctx, dtype, 1), 2, (int64_t[]){ROWS, WIDTH});
    om_value *y = om_forward(ctx, self->net, x, OM_TRAIN);
    om_optimizer_step(ctx, self->optimizer, tape, om_sum(ctx, om_mul(ctx, y, y), NULL));
    assert_null(om_context_error(ctx));
    om_context_destroy(ctx);
}

static int count_differences(const om_module *a, const om_module *b) {
    int count = 0;
    for (int i = 0; om_module_parameter(a, i); i++) {
        count += !same_bits(om_module_parameter(a, i)->tensor, om_module_parameter(b, i)->tensor);
    }
    return count;
}

static void training_goes_on_exactly(void **state) {
    (void)state;
    for (om_dtype dtype = OM_F32; dtype <= OM_F64; dtype++) {
        learner first = new_learner(1, dtype, 2);
        learner second = new_learner(2, dtype, 2);
        take_step(&first, dtype);
        assert_ok(om_state_save(first.net, first.optimizer, "state"));
        assert_int_equal(count_differences(first.net, second.net), 5);
        assert_ok(om_state_load(second.net, second.optimizer, "state"));
        take_step(&first, dtype);
        take_step(&second, dtype);
        assert_int_equal(count_differences(first.net, second.net), 0);
        free_learner(&first);
        free_learner(&second);
    }
}

static void tensors_are_aligned_and_named_from_the_module(void **state) {
    (void)state;
    learner self = new_learner(1, OM_F32, 3);
    om_safetensors file;
    assert_ok(om_state_save(self.net, self.optimizer, "state"));
    assert_ok(om_safetensors_open("state", &file));
    assert_int_equal(om_safetensors_find(&file, "dropout.generator")->begin % 8, 0);
    assert_non_null(om_safetensors_find(&file, "optimizer.last.bias.exp_avg"));
    om_safetensors_close(&file);

    assert_ok(om_state_save(om_module_child(self.net, "last"), NULL, "state"));
    assert_ok(om_safetensors_open("state", &file));
    assert_int_equal(file.count, 2);
    assert_non_null(om_safetensors_find(&file, "weight"));
    om_safetensors_close(&file);
    free_learner(&self);
}

static void a_file_that_does_not_fit_changes_nothing(void **state) {
    (void)state;
    learner saved = new_learner(1, OM_F32, 2);
    learner wider = new_learner(2, OM_F32, 3);
    learner untouched = new_learner(2, OM_F32, 3);
    assert_ok(om_state_save(saved.net, NULL, "state"));
    assert_fails(om_state_load(wider.net, NULL, "state"), OM_ERROR_FORMAT,
                 "state: tensor last.weight is F32 [2, 7], but must be F32 [3, 7]");
    assert_int_equal(count_differences(wider.net, untouched.net), 0);
    assert_fails(om_state_load(saved.net, saved.optimizer, "state"), OM_ERROR_FORMAT,
                 "optimizer.rate is missing");

    om_module *part = new_root(0, OM_F32);
    om_nn_dense(part, "first", WIDTH, 7, true);
    assert_fails(om_state_load(part, NULL, "state"), OM_ERROR_FORMAT, "has no place");
    assert_fails(om_state_load(NULL, NULL, "state"), OM_ERROR_ARGUMENT, "NULL");
    assert_fails(om_state_save(part, NULL, "absent/state"), OM_ERROR_IO, "absent/state");
    om_nn_parameter(part, "optimizer.rate", 0, NULL, NULL);
    assert_fails(om_state_save(part, saved.optimizer, "clash"), OM_ERROR_ARGUMENT, "is taken");
    assert_int_not_equal(access("clash", F_OK), 0);

    om_module_destroy(part);
    free_learner(&saved);
    free_learner(&wider);
    free_learner(&untouched);
}

static void assert_same_model(om_model *a, om_model *b) {
    assert_string_equal(om_model_describe(a)->preprocessing, om_model_describe(b)->preprocessing);
    assert_int_equal(count_differences(om_model_module(a), om_model_module(b)), 0);
    assert_string_equal(om_model_label(a, 1), om_model_label(b, 1));
}

/* Neither timm nor transformers builds these widths. */
static void any_model_can_be_saved_over_its_own_folder(void **state) {
    (void)state;
    write_resnet("model/model.safetensors", 2);
    write_text("model/config.json", "{\"downsample_in_bottleneck\": true}");
    write_text("model/preprocessor_config.json", "{\"size\": 40, \"crop_pct\": 0.7}");
    write_text("labels", "ant\n\xc3\xa9meu\n");
    om_model *model = NULL;
    assert_ok(om_model_load("model", OM_MODEL(.labels_file = "labels"), &model));
    assert_ok(om_model_save(model, "model"));

    om_model *again = NULL;
    assert_ok(om_model_load("model", NULL, &again));
    assert_same_model(model, again);
    om_classifier stored;
    assert_ok(om_classifier_load("model", &(om_model_options){0}, &stored));
    assert_true(stored.network.resnet.stride_in_first_conv);
    assert_int_equal(stored.preprocessing.crop_rounding, OM_CROP_FLOOR);
    om_classifier_free(&stored);
    om_model_destroy(again);
    om_model_destroy(model);
}

static void a_save_that_fails_spares_the_earlier_model(void **state) {
    (void)state;
    write_resnet("model/model.safetensors", 2);
    write_text("model/config.json", "{\"label_names\": [\"ant\", \"bee\"]}");
    write_text("labels", "cat\ndog\n");
    om_model *model = NULL;
    assert_ok(om_model_load("model", OM_MODEL(.labels_file = "labels"), &model));
    struct rlimit before;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &before), 0);
    (void)signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){4000, before.rlim_max}); /* Room for configs alone. */
    om_status status = om_model_save(model, "model");
    setrlimit(RLIMIT_FSIZE, &before);
    assert_fails(status, OM_ERROR_IO, "cannot write model/model.safetensors");
    om_model_destroy(model);
    assert_ok(om_model_load("model", NULL, &model));
    assert_string_equal(om_model_label(model, 1), "bee");
    om_model_destroy(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(training_goes_on_exactly),
        scratch_test(tensors_are_aligned_and_named_from_the_module),
        scratch_test(a_file_that_does_not_fit_changes_nothing),
        scratch_test(any_model_can_be_saved_over_its_own_folder),
        scratch_test(a_save_that_fails_spares_the_earlier_model),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
