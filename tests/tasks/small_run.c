#include "tasks/small_run.h"

#include "core/error.h"
#include "core/memory.h"
#include "core/random.h"
#include "data/encode.h"
#include "formats/scratch.h"

#include <stdio.h>

enum { SIDE = 8 };

static const char *const names[] = {"ant", "bee", "cat"};
static const int counts[] = {7, 1, 4};

om_dataset *write_data(void) {
    for (int class = 0; class < 3; class ++) {
        for (int i = 0; i < counts[class]; i++) {
            uint8_t pixels[SIDE * SIDE * 3];
            for (size_t j = 0; j < sizeof pixels; j++) {
                pixels[j] = (uint8_t)om_random_bits((uint64_t) class * 100 + (uint64_t)i, j);
            }
            uint8_t *png = NULL;
            size_t length = 0;
            const om_image image = {.pixels = pixels, .height = SIDE, .width = SIDE, .channels = 3};
            assert_ok(om_image_encode_png(&image, &png, &length));
            char path[32];
            (void)snprintf(path, sizeof path, "data/%s/%d.png", names[class], i);
            write_bytes(path, png, length);
            om_free(png);
        }
    }
    om_dataset *dataset = NULL;
    assert_ok(om_dataset_open((const char *[]){"data"}, 1, OM_DATASET(.threads = 1), &dataset));
    return dataset;
}

static void write_random(const om_network *network) {
    om_module *net = NULL;
    assert_ok(om_network_create(network, &(om_parameter_source){.seed = 1}, &net));
    assert_ok(om_state_save(net, NULL, "model.safetensors"));
    om_module_destroy(net);
}

void write_model(void) {
    write_resnet("zeros.safetensors", 5);
    om_classifier zeros;
    assert_ok(om_classifier_load("zeros.safetensors", &(om_model_options){0}, &zeros));
    write_random(&zeros.network);
    om_classifier_free(&zeros);
}

char *const stored_models[] = {"folder", "int8.safetensors", "f32.onnx", "int8.onnx"};

void write_stored_models(om_dataset *data) {
    write_random(&(om_network){.resnet = {.input_channels = 3,
                                          .stem_channels = 4,
                                          .depths = {1, 1, 1, 1},
                                          .inner_channels = {4, 4, 4, 4},
                                          .out_channels = {4, 4, 4, 4},
                                          .groups = 1,
                                          .classes = 5}});
    om_model *models[2] = {load("model.safetensors", 1)};
    assert_ok(om_model_save(models[0], stored_models[0]));
    assert_ok(om_model_quantize(models[0], data, stored_models[1],
                                OM_QUANTIZATION(.min_snr = &(double){0}), &models[1]));
    for (int i = 2; i < STORED_MODELS; i++) {
        assert_ok(om_model_export(models[i - 2], stored_models[i]));
    }
    om_model_destroy(models[0]);
    om_model_destroy(models[1]);
}

om_status digest_answer(om_model *model, const char *path, uint64_t *digest) {
    enum { TOP = 3 };
    om_prediction top[TOP];
    OM_TRY(om_classify_file(model, path, TOP, top));
    for (int i = 0; i < TOP; i++) {
        *digest = om_hash_bytes(*digest, &top[i].probability, sizeof(float));
        *digest = om_hash_bytes(*digest, top[i].label, strlen(top[i].label));
    }
    return OM_OK;
}

om_model *load(const char *name, int32_t threads) {
    om_model *model = NULL;
    assert_ok(om_model_load(
        name, OM_MODEL(.image_size = SIDE, .device = OM_DEVICE(.threads = threads)), &model));
    return model;
}
