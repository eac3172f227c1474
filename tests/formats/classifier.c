#include "formats/classifier.h"

#include "core/arithmetic.h"
#include "formats/hub/hub.h"
#include "scratch.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#define COMMIT "0123456789abcdef0123456789abcdef01234567"
#define CACHED "home/hub/models--owner--name/"

static const om_model_options defaults;

static void a_bare_file_gets_imagenet_defaults(void **state) {
    (void)state;
    write_resnet("bare.safetensors", 1000);
    om_classifier model;
    assert_ok(om_classifier_load("bare.safetensors", &defaults, &model));
    assert_string_equal(model.facts.name, "resnet17");
    assert_string_equal(model.labels[0], "tench, Tinca tinca");
    assert_string_equal(model.wordnet_ids[999], "n15075141");
    assert_int_equal(model.preprocessing.resize_height, 256);
    assert_int_equal(model.preprocessing.filter, OM_FILTER_BILINEAR);
    om_classifier_free(&model);
}

static void options_replace_the_config(void **state) {
    (void)state;
    write_resnet("model.safetensors", 3);
    write_text("preprocessor_config.json", "\xef\xbb\xbf{\"size\": 224, \"crop_pct\": 0.95}\r\n");
    const float half[] = {0.5F, 0.25F, 0.125F};
    om_classifier model;
    assert_ok(om_classifier_load(".", OM_MODEL(.image_size = 448, .std = half), &model));
    assert_int_equal(model.preprocessing.width, 448);
    assert_int_equal(model.preprocessing.resize_height, 471);
    assert_memory_equal(model.preprocessing.std, half, sizeof half);
    assert_string_equal(model.labels[2], "2");
    assert_null(model.wordnet_ids);
    om_classifier_free(&model);

    const float zero[] = {1, 0, 1};
    const float not_a_number[] = {0, 0, NAN};
    assert_fails(om_classifier_load(".", OM_MODEL(.std = zero), &model), OM_ERROR_ARGUMENT, "std");
    assert_fails(om_classifier_load(".", OM_MODEL(.mean = not_a_number), &model), OM_ERROR_ARGUMENT,
                 "mean");
    const float bytes[] = {123, 116, 103};
    assert_fails(om_classifier_load(".", OM_MODEL(.mean = bytes), &model), OM_ERROR_ARGUMENT,
                 "the mean must be on a scale of 0 to 1, not 123: divide by 255");
    assert_fails(om_classifier_load(".", OM_MODEL(.std = bytes), &model), OM_ERROR_ARGUMENT,
                 "the std must be on a scale of 0 to 1");
    assert_fails(om_classifier_load(".", OM_MODEL(.image_size = -1), &model), OM_ERROR_ARGUMENT,
                 "size");
    assert_fails(om_classifier_create("resnet18", 1, OM_MODEL(.image_size = 8193), &model),
                 OM_ERROR_LIMIT, "8192");
}

static void options_keep_their_scale_for_a_model_that_takes_bytes(void **state) {
    (void)state;
    write_resnet("model.safetensors", 3);
    write_text("preprocessor_config.json",
               "{\"do_rescale\": false, \"image_mean\": 128, \"image_std\": 64}");
    const float mean[] = {0.2F, 0.2F, 0.2F};
    om_classifier model;
    assert_ok(om_classifier_load(".", OM_MODEL(.mean = mean), &model));
    assert_float_equal(model.preprocessing.mean[2], 51, 1e-4);
    assert_float_equal(model.preprocessing.std[2], 64, 0);
    om_classifier_free(&model);
}

static void labels_files_as_people_save_them(void **state) {
    (void)state;
    write_resnet("model.safetensors", 3);
    const char *const files[] = {
        "ant\nb\xc3\xa9, bee\ncat",
        "\357\273\277ant\r\nb\xc3\xa9, bee\r\ncat\r\n\r\n",
        "ant\rb\xc3\xa9, bee\rcat\r",
        "\n ant \n\t\nb\xc3\xa9, bee\t\ncat\n",
    };
    const om_model_options *options = OM_MODEL(.labels_file = "labels");
    om_classifier model;
    for (size_t i = 0; i < OM_COUNT(files); i++) {
        write_text("labels", files[i]);
        assert_ok(om_classifier_load(".", options, &model));
        assert_string_equal(model.labels[0], "ant");
        assert_string_equal(model.labels[1], "b\xc3\xa9, bee");
        assert_string_equal(model.labels[2], "cat");
        om_classifier_free(&model);
    }
    write_text("labels", "name\nant\nbee\ncat\n");
    assert_fails(om_classifier_load(".", options, &model), OM_ERROR_FORMAT, "labels: 4 labels");
    write_text("labels", "ant\nb\xe9\ncat\n");
    assert_fails(om_classifier_load(".", options, &model), OM_ERROR_FORMAT, "not UTF-8");
    write_bytes("labels", "a\0\n\0b\0\n\0c\0", 10);
    assert_fails(om_classifier_load(".", options, &model), OM_ERROR_FORMAT, "not UTF-8");
}

static void bad_configs_are_refused(void **state) {
    (void)state;
    static const char *const cases[][3] = {
        {"config.json", "{\"depths\": [1, 2,", "not valid JSON: line 1"},
        {"config.json", "[]", "not a JSON object"},
        {"config.json", "{\"model_type\": \"vit\"}", "\"model_type\" is \"vit\""},
        {"config.json", "{\"hidden_act\": \"gelu\"}", "only relu"},
        {"config.json", "{\"depths\": [3, 4, 6, 3]}", "the weights have [1, 2, 1, 1]"},
        {"config.json", "{\"depths\": [1, 2, 1]}", "must list 4"},
        {"config.json", "{\"hidden_sizes\": [8, 12, 16, 24]}", "have [8, 12, 16, 20]"},
        {"config.json", "{\"layer_type\": \"basic\"}", "have bottleneck"},
        {"config.json", "{\"num_channels\": 1}", "have 3"},
        {"config.json", "{\"downsample_in_bottleneck\": \"yes\"}", "true or false"},
        {"config.json", "{\"id2label\": {\"0\": \"a\"}}", "have 2 classes"},
        {"config.json", "{\"id2label\": {\"1\": \"a\", \"2\": \"b\"}}", "class \"2\""},
        {"config.json", "{\"id2label\": {\"1\": \"a\", \"01\": \"b\"}}", "twice"},
        {"config.json", "{\"id2label\": {\"0\": \"a\", \"1\": []}}", "not a string"},
        {"config.json", "{\"architecture\": \"resnet50\"}", "[1, 2, 1, 1] bottleneck blocks"},
        {"preprocessor_config.json", "{\"image_processor_type\": \"ViT\"}", "ConvNext"},
        {"preprocessor_config.json", "{\"size\": {\"height\": 9}}", "shortest_edge"},
        {"preprocessor_config.json", "{\"size\": 100000}", "8192"},
        {"preprocessor_config.json", "{\"size\": 64, \"crop_pct\": 0}", "crop_pct"},
        {"preprocessor_config.json", "{\"resample\": 6}", "resample"},
        {"preprocessor_config.json", "{\"do_resize\": false}", "do_resize"},
        {"preprocessor_config.json", "{\"image_mean\": [0, 0]}", "3 numbers"},
        {"preprocessor_config.json", "{\"image_std\": 0}", "std"},
    };
    write_resnet("model.safetensors", 2);
    for (size_t i = 0; i < OM_COUNT(cases); i++) {
        om_classifier model;
        write_text(cases[i][0], cases[i][1]);
        assert_int_not_equal(om_classifier_load(".", &defaults, &model), OM_OK);
        if (!strstr(om_last_error(), cases[i][0]) || !strstr(om_last_error(), cases[i][2])) {
            fail_msg("%s gave: %s", cases[i][1], om_last_error());
        }
        unlink(cases[i][0]);
    }
}

static void names_that_are_no_model(void **state) {
    (void)state;
    write_resnet("two/a.safetensors", 2);
    write_resnet("two/b.safetensors", 2);
    write_text("pickle/pytorch_model.bin", "");
    write_text("shards/model.safetensors.index.json", "");
    static const struct {
        const char *name;
        om_status status;
        const char *words;
    } cases[] = {
        {"", OM_ERROR_ARGUMENT, "empty"},
        {"resnet34", OM_ERROR_ARGUMENT, "timm/resnet34.a1_in1k"},
        {"resnet-50", OM_ERROR_IO, "owner/name"},
        {"two/c.safetensors", OM_ERROR_IO, "No such file"},
        {"./owner/name", OM_ERROR_IO, "No such file"},
        {"owner/name", OM_ERROR_NETWORK, "owner/name: no such file or folder"},
        {"two", OM_ERROR_ARGUMENT, "2 .safetensors files"},
        {"pickle", OM_ERROR_IO, "PyTorch"},
        {"shards", OM_ERROR_UNSUPPORTED, "shards"},
    };
    for (size_t i = 0; i < OM_COUNT(cases); i++) {
        om_classifier model;
        assert_fails(om_classifier_load(cases[i].name, &defaults, &model), cases[i].status,
                     cases[i].words);
    }
}

static void hub_ids_are_safe_in_paths(void **state) {
    (void)state;
    assert_true(om_is_hub_id("timm/resnet50.a1_in1k"));
    assert_true(om_is_hub_id("Micro-soft/resnet-50"));
    const char *const bad[] = {"a",      "a/",     "/a",    "a/b/c", "../a", "a/..",
                               "a/b..c", "a--b/c", "a/b?c", "a/b c", "-a/b", "a/%2e"};
    for (size_t i = 0; i < OM_COUNT(bad); i++) {
        assert_false(om_is_hub_id(bad[i]));
    }
}

static void a_cached_model_loads_only_if_whole(void **state) {
    (void)state;
    om_classifier model;
    write_text(CACHED "refs/main", COMMIT);
    write_resnet(CACHED "snapshots/" COMMIT "/model.safetensors", 2);
    assert_fails(om_classifier_load("owner/name", &defaults, &model), OM_ERROR_NETWORK,
                 "its config.json");
    write_text(CACHED "snapshots/" COMMIT "/config.json",
               "{\"id2label\": {\"1\": \"b\", \"0\": \"a\"}}");
    assert_fails(om_classifier_load("owner/name", &defaults, &model), OM_ERROR_NETWORK,
                 "its preprocessor_config.json");
    write_text(CACHED ".no_exist/" COMMIT "/preprocessor_config.json", "");
    assert_ok(om_classifier_load("owner/name", &defaults, &model));
    assert_string_equal(model.labels[1], "b");
    om_classifier_free(&model);

    write_text(CACHED "refs/main", "../snapshots/" COMMIT);
    assert_fails(om_classifier_load("owner/name", &defaults, &model), OM_ERROR_NETWORK, "lacks");
}

int main(void) {
    setenv("HF_HUB_OFFLINE", "1", 1);
    setenv("HF_HUB_CACHE", "home/hub", 1);
    const struct CMUnitTest tests[] = {
        scratch_test(a_bare_file_gets_imagenet_defaults),
        scratch_test(options_replace_the_config),
        scratch_test(options_keep_their_scale_for_a_model_that_takes_bytes),
        scratch_test(labels_files_as_people_save_them),
        scratch_test(bad_configs_are_refused),
        scratch_test(names_that_are_no_model),
        cmocka_unit_test(hub_ids_are_safe_in_paths),
        scratch_test(a_cached_model_loads_only_if_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
