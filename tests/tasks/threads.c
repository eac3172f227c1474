/* One loaded model on many threads, and tasks on a system that grants no more threads. */
#include "core/error.h"
#include "data/samples.h"
#include "formats/scratch.h"
#include "support/tensors.h"
#include "tasks/small_run.h"

#ifdef OMMAT_ONNX
#include "formats/export/edit.h"
#endif

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

/* A function keeps fewer plans than this, so each is evicted while others run it. */
enum { CASES = 12, CALLERS = 4, ROUNDS = 2 };

static om_dataset *data;

static int set_up(void **state) {
    assert_int_equal(scratch_enter(state), 0);
    data = write_data();
    write_stored_models(data);
    om_image picture = sample_picture(40, 50);
    for (sample_kind kind = 0; kind < SAMPLE_KINDS; kind++) {
        sample file = sample_encode(&picture, kind);
        write_bytes((char[]){(char)('a' + kind), '\0'}, file.bytes, file.length);
        free(file.bytes);
    }
    om_image_free(&picture);
    return 0;
}

static int tear_down(void **state) {
    om_dataset_release(data);
    return scratch_leave(state);
}

static om_scores train_and_score(void) {
    om_model *model = load(stored_models[0], CALLERS);
    om_scores scores = {.size = sizeof scores};
    assert_ok(om_train(model, data, "out",
                       OM_TRAINING(.epochs = 1, .batch_size = 4, .start = OM_START_OVERWRITE)));
    assert_ok(om_evaluate(model, data, NULL, &scores));
    om_model_destroy(model);
    return scores;
}

static void *do_nothing(void *nothing) {
    return nothing;
}

/* This runs first, before the pool has any workers. */
static void the_caller_works_alone_if_no_thread_starts(void **state) {
    (void)state;
    pthread_attr_t usual;
    pthread_attr_t impossible;
    assert_int_equal(pthread_getattr_default_np(&usual), 0);
    assert_int_equal(pthread_getattr_default_np(&impossible), 0);
    assert_int_equal(pthread_attr_setstacksize(&impossible, (size_t)1 << 60), 0);
    assert_int_equal(pthread_setattr_default_np(&impossible), 0);
    assert_int_not_equal(pthread_create(&(pthread_t){0}, NULL, do_nothing, NULL), 0);
    om_scores alone = train_and_score();
    assert_int_equal(pthread_setattr_default_np(&usual), 0);
    om_scores helped = train_and_score();
    assert_memory_equal(&alone, &helped, sizeof alone);
    pthread_attr_destroy(&usual);
    pthread_attr_destroy(&impossible);
}

typedef om_status case_fn(om_model *model, int index, uint64_t *digest);

typedef struct caller {
    pthread_t thread;
    om_model *model;
    case_fn *run;
    const uint64_t *expected;
    int number;
    char fault[OM_MESSAGE_BYTES];
} caller;

static void *call_all(void *user) {
    caller *self = user;
    for (int turn = 0; turn < ROUNDS * CASES && !self->fault[0]; turn++) {
        int index = (int)(om_random_bits((uint64_t)self->number, (uint64_t)turn) % CASES);
        uint64_t digest = 0;
        om_status status = self->run(self->model, index, &digest);
        if (status != OM_OK || digest != self->expected[index]) {
            (void)snprintf(self->fault, sizeof self->fault, "case %d: %.900s", index,
                           status == OM_OK ? "another result" : om_last_error());
        }
    }
    return NULL;
}

/* The callers get a model that has never run, so they also meet at each thing's first use. */
static void assert_callers_agree(const char *name, case_fn *run) {
    uint64_t expected[CASES] = {0};
    om_model *models[2] = {0};
    for (int i = 0; i < 2; i++) {
        assert_ok(om_model_load(name, OM_MODEL(.device = OM_DEVICE(.threads = 2)), &models[i]));
    }
    for (int index = 0; index < CASES; index++) {
        assert_ok(run(models[0], index, &expected[index]));
    }
    caller callers[CALLERS];
    for (int i = 0; i < CALLERS; i++) {
        callers[i] = (caller){.model = models[1], .run = run, .expected = expected, .number = i};
        assert_int_equal(pthread_create(&callers[i].thread, NULL, call_all, &callers[i]), 0);
    }
    for (int i = 0; i < CALLERS; i++) {
        assert_int_equal(pthread_join(callers[i].thread, NULL), 0);
    }
    for (int i = 0; i < CALLERS; i++) {
        assert_string_equal(callers[i].fault, "");
    }
    om_model_destroy(models[0]);
    om_model_destroy(models[1]);
}

static om_status run_on(om_model *model, om_shape shape, uint64_t *digest) {
    om_tensor *input = random_tensor(&(dice){.seed = 1}, shape, OM_NCHW, -1, 1);
    om_tensor *output = NULL;
    om_status status = om_model_run(model, 1, &input, 1, &output);
    *digest = output ? om_hash_bytes(0, output->data, om_tensor_bytes(output)) : 0;
    om_tensor_release(output);
    om_tensor_release(input);
    return status;
}

static om_status run_at_a_size(om_model *model, int index, uint64_t *digest) {
    if (om_model_describe(model)->imported) {
        return run_on(model, OM_SHAPE(1 + index, 3, 8, 8), digest); /* Its sides are fixed. */
    }
    return run_on(model, OM_SHAPE(1 + index % 3, 3, 8 + index, 30 - index), digest);
}

static void callers_compile_and_evict_plans(void **state) {
    (void)state;
    for (int i = 0; i < STORED_MODELS; i++) {
        assert_callers_agree(stored_models[i], run_at_a_size);
    }
}

static om_status classify_or_compare(om_model *model, int index, uint64_t *digest) {
    if (index < SAMPLE_KINDS) {
        return digest_answer(model, (char[]){(char)('a' + index), '\0'}, digest);
    }
    om_agreement agreement = {.size = sizeof agreement};
    OM_TRY(om_model_compare(model, model, data, OM_COMPARISON(.samples = index), &agreement));
    *digest = om_hash_bytes(0, &agreement, sizeof agreement);
    return OM_OK;
}

static void callers_classify_files_and_share_a_data_set(void **state) {
    (void)state;
    for (int i = 0; i < STORED_MODELS; i++) {
        assert_callers_agree(stored_models[i], classify_or_compare);
    }
}

static om_status score_or_save(om_model *model, int index, uint64_t *digest) {
    if (index % 4 == 0) {
        return om_model_save(model, "saved");
    }
    om_scores scores = {.size = sizeof scores};
    OM_TRY(om_evaluate(model, data, OM_EVALUATION(.batch_size = index), &scores));
    *digest = om_hash_bytes(0, &scores, sizeof scores);
    return OM_OK;
}

static void callers_score_and_save(void **state) {
    (void)state;
    train_and_score();
    assert_callers_agree("out", score_or_save);
}

#ifdef OMMAT_ONNX
static om_status run_at_a_length(om_model *model, int index, uint64_t *digest) {
    return run_on(model, OM_SHAPE(5 + 3 * index), digest);
}

static void callers_share_a_model_whose_shapes_depend_on_contents(void **state) {
    (void)state;
    om_onnx_document document = {0};
    om_onnx_builder builder = om_onnx_start(&document, "positives");
    const char *x = om_onnx_add_input(&builder, "x", OM_ONNX(FLOAT), &OM_SHAPE(-1));
    const char *negated = om_onnx_add(&builder, "Neg", OM_WORDS(x), NULL);
    const char *wanted = om_onnx_add(&builder, "Greater", OM_WORDS(x, negated), NULL);
    x = om_onnx_add(&builder, "Compress", OM_WORDS(x, wanted), NULL);
    x = om_onnx_add(&builder, "Sqrt", OM_WORDS(x), NULL);
    om_onnx_add_output(&builder, x, "y", OM_ONNX(FLOAT), &OM_SHAPE(-1));
    assert_ok(om_onnx_write(&document, "positives.onnx"));
    om_onnx_document_free(&document);
    assert_callers_agree("positives.onnx", run_at_a_length);
}
#endif

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_caller_works_alone_if_no_thread_starts),
        cmocka_unit_test(callers_compile_and_evict_plans),
        cmocka_unit_test(callers_classify_files_and_share_a_data_set),
        cmocka_unit_test(callers_score_and_save),
#ifdef OMMAT_ONNX
        cmocka_unit_test(callers_share_a_model_whose_shapes_depend_on_contents),
#endif
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
