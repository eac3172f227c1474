#include "data/readers/fixtures.h"

#include "core/mapping.h"
#include "core/memory.h"
#include "core/random.h"
#include "data/encode.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <zlib.h>

void write_picture(const char *path, uint64_t seed, int32_t side) {
    om_image image;
    assert_ok(om_image_create(side, side, 3, &image));
    for (size_t i = 0; i < om_image_bytes(&image); i++) {
        image.pixels[i] = (uint8_t)om_random_bits(seed, i);
    }
    uint8_t *bytes = NULL;
    size_t length = 0;
    assert_ok(om_image_encode_png(&image, &bytes, &length));
    write_bytes(path, bytes, length);
    om_free(bytes);
    om_image_free(&image);
}

void write_pictures(const char *const *paths) {
    for (uint64_t i = 0; paths[i]; i++) {
        write_picture(paths[i], i, 2);
    }
}

om_bytes read_file(const char *path) {
    om_mapping *file = NULL;
    om_bytes contents = {0};
    assert_ok(om_mapping_open(path, &file));
    assert_ok(om_bytes_append(&contents, file->bytes, file->size));
    om_mapping_release(file);
    return contents;
}

void write_gzip(const char *path, const om_bytes *contents) {
    gzFile file = gzopen(path, "wb");
    assert_int_equal(gzwrite(file, contents->bytes, (unsigned)contents->length), contents->length);
    assert_int_equal(gzclose(file), Z_OK);
}

om_status try_open(const char *path, const om_dataset_options *options, om_dataset **dataset) {
    return om_dataset_open(&path, 1, options, dataset);
}

om_dataset *must_open(const char *path, const om_dataset_options *options) {
    om_dataset *dataset = NULL;
    assert_ok(try_open(path, options, &dataset));
    return dataset;
}

void must_pack(const char *from, const char *format, const char *to) {
    om_dataset *dataset = must_open(from, OM_DATASET(.threads = 1));
    assert_ok(om_dataset_pack(dataset, format, to, NULL));
    om_dataset_release(dataset);
}

om_status try_labels(const char *path, const om_dataset_options *options) {
    om_dataset *dataset = NULL;
    const om_dataset_labels *labels = NULL;
    om_status status = try_open(path, options, &dataset);
    status = status == OM_OK ? om_dataset_find_labels(dataset, &labels) : status;
    om_dataset_release(dataset);
    return status;
}

void assert_samples(const char *path, const om_dataset_options *options, const char *expected) {
    om_dataset *dataset = must_open(path, options);
    char found[2048] = "";
    for (int64_t i = 0; i < om_dataset_describe(dataset)->samples; i++) {
        om_record *record = NULL;
        assert_ok(om_record_read(dataset, i, &record));
        const om_record_info *info = om_record_describe(record);
        snprintf(strchr(found, 0), sizeof found - strlen(found), "%s=%d|", info->name, info->label);
        om_record_destroy(record);
    }
    om_dataset_release(dataset);
    assert_string_equal(found, expected);
}

void assert_classes(const char *path, const om_dataset_options *options, const char *expected) {
    om_dataset *dataset = must_open(path, options);
    const om_dataset_labels *labels = NULL;
    assert_ok(om_dataset_find_labels(dataset, &labels));
    char found[2048] = "";
    for (int32_t i = 0; i < labels->class_count; i++) {
        const om_class *each = &labels->classes[i];
        snprintf(strchr(found, 0), sizeof found - strlen(found), "%d:%s*%" PRId64 "|", each->label,
                 each->name ? each->name : "", each->samples);
    }
    om_dataset_release(dataset);
    assert_string_equal(found, expected);
}

bool count_bad(const char *message, void *count) {
    (void)message;
    ++*(int *)count;
    return true;
}
