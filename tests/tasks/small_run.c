#include "tasks/small_run.h"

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

void write_model(void) {
    write_resnet("zeros.safetensors", 5);
    om_classifier zeros;
    assert_ok(om_classifier_load("zeros.safetensors", &(om_model_options){0}, &zeros));
    om_module *net = NULL;
    assert_ok(om_network_create(&zeros.network, &(om_parameter_source){.seed = 1}, &net));
    assert_ok(om_state_save(net, NULL, "model.safetensors"));
    om_module_destroy(net);
    om_classifier_free(&zeros);
}

om_model *load(const char *name, int32_t threads) {
    om_model *model = NULL;
    assert_ok(om_model_load(
        name, OM_MODEL(.image_size = SIDE, .device = OM_DEVICE(.threads = threads)), &model));
    return model;
}
