#include "data/pipeline/fixtures.h"

#include "core/random.h"
#include "core/tensor.h"
#include "data/samples.h"

#include <stdio.h>
#include <stdlib.h>

const om_preprocessing small_recipe = {
    .channels = 3,
    .height = 12,
    .width = 16,
    .resize_height = 14,
    .filter = OM_FILTER_BICUBIC,
    .rescale = 1.0 / 255,
    .mean = {0.4F, 0.5F, 0.6F},
    .std = {0.2F, 0.3F, 0.25F},
};

const om_augmentation every_augmentation = {
    .size = sizeof every_augmentation,
    .min_crop_area = 0.1F,
    .rotation = 20,
    .color_jitter = 0.4F,
    .erase = 0.5F,
    .mixup = 0.4F,
    .cutmix = 1,
};

const char *file_of(int64_t index) {
    static char name[32];
    (void)snprintf(name, sizeof name, "%d.image", (int)index);
    return name;
}

om_dataset *write_dataset(const om_dataset_options *options) {
    FILE *list = fopen("list.txt", "w");
    assert_non_null(list);
    for (int i = 0; i < SAMPLES; i++) {
        om_image picture = sample_picture(90 - 3 * i, 20 + 7 * i % 50);
        sample file = sample_encode(&picture, i % 4 == 3 ? PNG_PLAIN : (sample_kind)(i % 4));
        write_bytes(file_of(i), file.bytes, file.length);
        fprintf(list, "%s %d\n", file_of(i), i % CLASSES);
        free(file.bytes);
        om_image_free(&picture);
    }
    assert_int_equal(fclose(list), 0);
    return reopen_dataset(options);
}

om_dataset *reopen_dataset(const om_dataset_options *options) {
    om_dataset *dataset = NULL;
    assert_ok(om_dataset_open((const char *[]){"list.txt"}, 1, options, &dataset));
    return dataset;
}

om_feed feed_of(om_dataset *dataset, const om_pipeline_options *options) {
    return (om_feed){.dataset = dataset,
                     .recipe = &small_recipe,
                     .options = options,
                     .augmentation = &every_augmentation,
                     .classes = CLASSES};
}

om_pipeline *training_on(om_dataset *dataset, const om_pipeline_options *options) {
    om_feed feed = feed_of(dataset, options);
    om_pipeline *pipeline = NULL;
    assert_ok(om_feed_training(&feed, &pipeline));
    return pipeline;
}

static uint64_t absorb(uint64_t digest, const void *bytes, size_t length) {
    for (size_t i = 0; i < length; i++) {
        digest = om_random_bits(digest, ((const uint8_t *)bytes)[i]);
    }
    return digest;
}

uint64_t digest_of(const om_batch *batch) {
    uint64_t digest = absorb(1, batch->samples, (size_t)batch->count * sizeof *batch->samples);
    for (int i = 0; i < batch->output_count; i++) {
        digest = absorb(digest, batch->outputs[i]->data, om_tensor_bytes(batch->outputs[i]));
    }
    return digest;
}

uint64_t next_digest(om_pipeline *pipeline) {
    om_batch *batch = NULL;
    assert_ok(om_pipeline_next(pipeline, &batch));
    uint64_t digest = batch ? digest_of(batch) : 0;
    om_batch_release(batch);
    return digest;
}
