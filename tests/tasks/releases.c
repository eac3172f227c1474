/* The public structs, as programs that were built against other releases pass them. */
#include "core/options.h"
#include "formats/scratch.h"
#include "tasks/small_run.h"

#define assert_refused(call) assert_fails(call, OM_ERROR_UNSUPPORTED, "an option is set")

static void the_engine_refuses_reserved_fields(void **state) {
    (void)state;
    om_context *ctx = NULL;
    assert_refused(om_context_create(OM_DEVICE(.reserved = 1), &ctx));
    assert_refused(om_context_create(OM_DEVICE(.reserved2 = 1), &ctx));
    assert_refused(
        om_step_counts(&(om_step_profile){0}, OM_STEP_FILTER(.reserved = 1), &(bool){false}));
    om_tensor *image = NULL;
    assert_ok(om_tensor_create(4, (int64_t[]){1, 2, 2, 2}, NULL, &image));
    for (int op = 0; op < 5; op++) {
        assert_ok(om_context_create(NULL, &ctx));
        om_value *x = om_constant(ctx, image);
        assert_null(op == 0   ? (void *)om_tape_open(ctx, 1, &x, OM_TAPE(.reserved = 1))
                    : op == 1 ? om_pad(ctx, x, OM_PAD(.reserved = 1))
                    : op == 2 ? om_layer_norm(ctx, x, NULL, NULL, OM_LAYER_NORM(.reserved = 1))
                    : op == 3 ? om_max_pool2d(ctx, x, OM_POOL2D(.reserved = 1))
                              : om_avg_pool2d(ctx, x, OM_POOL2D(.reserved = 1)));
        assert_non_null(strstr(om_context_error(ctx), "an option is set"));
        om_context_destroy(ctx);
    }
    om_tensor_release(image);
}

static const void *add_layer(om_module *root, int kind) {
    const int64_t dims[] = {2};
    switch (kind) {
    case 0:
        return om_nn_parameter(root, "x", 1, dims, OM_PARAMETER(.reserved = 1));
    case 1:
        return om_nn_resnet(root, "x", "resnet18", OM_RESNET(.reserved = 1));
    default:
        return om_nn_mobilenet(root, "x", "mobilenetv2_100", OM_MOBILENET(.reserved = 1));
    }
}

static void modules_refuse_reserved_fields(void **state) {
    (void)state;
    om_module *root = NULL;
    assert_refused(om_module_create(OM_MODULE(.reserved = 1), &root));
    for (int kind = 0; kind < 3; kind++) {
        assert_ok(om_module_create(NULL, &root));
        om_nn_dense(root, "dense", 1, 1, false);
        assert_refused(om_adamw_create(root, 1, OM_ADAMW(.reserved = 1), &(om_optimizer *){0}));
        assert_null(add_layer(root, kind));
        assert_refused(om_module_status(root));
        om_module_destroy(root);
    }
}

static om_stream *add_operator(om_pipeline *p, om_dataset *data, int kind) {
    om_stream *records = om_pipe_read(p, data, OM_READER(.reserved = kind == 0));
    om_stream *images = om_pipe_decode(p, records, OM_DECODE(.reserved = kind == 1));
    switch (kind) {
    case 2:
        return om_pipe_feature(p, records, "x", OM_FEATURE_FLOAT, OM_FEATURE(.reserved = 1));
    case 3:
        return om_pipe_floats(p, images, OM_FLOATS(.reserved = 1));
    case 4:
        return om_pipe_crop(p, images, OM_CROP(.reserved = 1));
    case 5:
        return om_pipe_random_crop(p, images, OM_REGION(.reserved = 1));
    case 6:
        return om_pipe_scale(p, images, OM_SCALE(.reserved = 1));
    case 7:
        return om_pipe_rotate(p, images, om_pipe_constant(p, 1), OM_ROTATE(.reserved = 1));
    default:
        return images;
    }
}

static void data_refuses_reserved_fields(void **state) {
    (void)state;
    om_dataset *data = write_data();
    om_pipeline *p = NULL;
    assert_refused(om_dataset_open_files(OM_FILES(.reserved = 1), &(om_dataset *){0}));
    assert_int_equal(om_dataset_pack(data, "tfrecord", "x.tfrecord", OM_PACK(.reserved = 1)),
                     OM_ERROR_UNSUPPORTED);
    assert_refused(om_feed_create(data, OM_FEED(.reserved = 1), &p));
    assert_refused(
        om_feed_create(data, OM_FEED(.augmentation = OM_AUGMENTATION(.reserved = 1)), &p));
    for (int kind = 0; kind < 8; kind++) {
        assert_ok(om_pipeline_create(NULL, &p));
        om_stream *stream = add_operator(p, data, kind);
        assert_refused(om_pipeline_build(p, 1, &stream));
        om_pipeline_destroy(p);
    }
    om_dataset_release(data);
}

static void tasks_refuse_reserved_fields(void **state) {
    (void)state;
    om_dataset *data = write_data();
    write_model();
    om_model *model = load("model.safetensors", 1);
    om_scores scores = {.size = sizeof scores};
    om_agreement agreement = {.size = sizeof agreement};
    assert_refused(om_evaluate(model, data, OM_EVALUATION(.reserved = 1), &scores));
    assert_refused(om_model_compare(model, model, data, OM_COMPARISON(.reserved = 1), &agreement));
    assert_refused(
        om_model_quantize(model, data, NULL, OM_QUANTIZATION(.reserved = 1), &(om_model *){0}));
    assert_refused(om_train(model, data, "out", OM_TRAINING(.reserved = 1)));
    assert_refused(om_train(model, data, "out", OM_TRAINING(.reserved2 = 1)));
    assert_refused(
        om_train(model, data, "out", OM_TRAINING(.augmentation = OM_AUGMENTATION(.reserved = 1))));
    om_model_destroy(model);
    om_dataset_release(data);
}

/* The sizes are numbers, since they must go on being accepted when the structs grow. */
static void results_of_the_first_release_are_filled_to_their_ends(void **state) {
    (void)state;
    enum { SCORES = 40, AGREEMENT = 40, UNTOUCHED = 0x55 };
    om_dataset *data = write_data();
    write_model();
    om_model *model = load("model.safetensors", 1);
    assert_ok(om_train(model, data, "out", OM_TRAINING(.epochs = 1)));
    union {
        om_scores scores;
        om_agreement agreement;
        uint8_t bytes[64];
    } result;
    for (size_t extra = 0; extra <= 8; extra += 8) {
        memset(&result, UNTOUCHED, sizeof result);
        result.scores.size = SCORES + extra;
        assert_ok(om_evaluate(model, data, NULL, &result.scores));
        assert_true(result.scores.size == SCORES + extra && result.scores.count == 12);
        assert_int_equal(result.bytes[SCORES + extra], UNTOUCHED);
        result.agreement.size = AGREEMENT + extra;
        assert_ok(om_model_compare(model, model, data, NULL, &result.agreement));
        assert_true(result.agreement.size == AGREEMENT + extra && result.agreement.calibrated == 0);
        assert_int_equal(result.bytes[AGREEMENT + extra], UNTOUCHED);
    }
    assert_fails(om_evaluate(model, data, NULL, &(om_scores){.size = SCORES - 1}),
                 OM_ERROR_ARGUMENT, "sizeof(om_scores)");
    assert_fails(om_model_compare(model, model, data, NULL, &(om_agreement){.size = AGREEMENT - 1}),
                 OM_ERROR_ARGUMENT, "sizeof(om_agreement)");
    om_model_destroy(model);
    om_dataset_release(data);
}

static void a_result_that_has_grown_fills_an_older_one(void **state) {
    (void)state;
    typedef struct grown {
        size_t size;
        int64_t first, added;
    } grown;
    grown older = {offsetof(grown, added), .added = -1};
    assert_ok(OM_CHECK_RESULT(grown, first, &older));
    om_result_write(&older, &(grown){sizeof(grown), 1, 2}, sizeof(grown));
    assert_true(older.size == offsetof(grown, added) && older.first == 1 && older.added == -1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_engine_refuses_reserved_fields),
        cmocka_unit_test(modules_refuse_reserved_fields),
        scratch_test(data_refuses_reserved_fields),
        scratch_test(tasks_refuse_reserved_fields),
        scratch_test(results_of_the_first_release_are_filled_to_their_ends),
        cmocka_unit_test(a_result_that_has_grown_fills_an_older_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
