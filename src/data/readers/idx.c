/* The IDX files of MNIST and its kin: one of images, and beside it one of labels. */
#include "core/arithmetic.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/path.h"
#include "core/text.h"
#include "data/codec.h"
#include "data/readers/handle.h"
#include "data/readers/inflate.h"

#include <inttypes.h>
#include <string.h>
#include <zlib.h>

enum { UNSIGNED_BYTE = 8, IMAGES_HEADER_BYTES = 16, LABELS_HEADER_BYTES = 8 };

typedef struct image_size {
    int64_t height, width;
} image_size;

static const char *const fashion_classes[] = {"T-shirt/top", "Trouser",   "Pullover", "Dress",
                                              "Coat",        "Sandal",    "Shirt",    "Sneaker",
                                              "Bag",         "Ankle boot"};

static int64_t read_u32be(const uint8_t *bytes) {
    return __builtin_bswap32(om_read_u32le(bytes));
}

static bool holds_images(const uint8_t *head, size_t length) {
    return length >= IMAGES_HEADER_BYTES && read_u32be(head) == (UNSIGNED_BYTE << 8 | 3);
}

static bool holds_labels(const uint8_t *head, size_t length) {
    return length >= LABELS_HEADER_BYTES && read_u32be(head) == (UNSIGNED_BYTE << 8 | 1);
}

static om_status check_size(const om_file *file, int64_t expected) {
    if (file->size != expected) {
        return OM_FAIL(OM_ERROR_FORMAT, "%s: its header calls for %" PRId64 " bytes, not %" PRId64,
                       file->size < expected ? "truncated" : "too long", expected, file->size);
    }
    return OM_OK;
}

static om_status open_images(om_source *source) {
    uint8_t header[IMAGES_HEADER_BYTES];
    OM_TRY(om_inflate_file(source, &source->file, holds_images));
    OM_TRY(om_file_read(&source->file, 0, header, sizeof header));
    if (!holds_images(header, sizeof header)) {
        return OM_FAIL(OM_ERROR_FORMAT, "offset 0: not an IDX file of 8-bit images");
    }
    image_size *size = source->details = om_alloc(1, sizeof *size);
    if (!size) {
        return OM_ERROR_MEMORY;
    }
    *size = (image_size){read_u32be(header + 8), read_u32be(header + 12)};
    OM_TRY(om_check_image_size(size->height, size->width));
    source->count = read_u32be(header + 4);
    return check_size(&source->file,
                      IMAGES_HEADER_BYTES + source->count * size->height * size->width);
}

/* Its files have the same names as MNIST's and name no class, so it is known by its labels. */
static om_status name_fashion_classes(om_source *source, const om_bytes *labels) {
    uint32_t crc = (uint32_t)crc32_z(0, labels->bytes, labels->length);
    bool fashion = (labels->length == 60000 && crc == 0x2ed6e46aU) ||
                   (labels->length == 10000 && crc == 0x242bc73fU);
    for (size_t i = 0; fashion && i < OM_COUNT(fashion_classes); i++) {
        OM_TRY(om_classes_state(&source->dataset->stated, (int32_t)i,
                                om_as_bytes(fashion_classes[i]), om_as_bytes(NULL)));
    }
    return OM_OK;
}

static om_status read_labels(om_source *source, om_file *file, om_bytes *labels) {
    uint8_t header[LABELS_HEADER_BYTES];
    OM_TRY(om_inflate_file(source, file, holds_labels));
    OM_TRY(om_file_read(file, 0, header, sizeof header));
    if (!holds_labels(header, sizeof header)) {
        return OM_FAIL(OM_ERROR_FORMAT, "offset 0: not an IDX file of 8-bit labels");
    }
    if (read_u32be(header + 4) != source->count) {
        return OM_FAIL(OM_ERROR_FORMAT, "%" PRId64 " labels, but %s has %" PRId64 " images",
                       read_u32be(header + 4), source->path, source->count);
    }
    OM_TRY(check_size(file, LABELS_HEADER_BYTES + source->count));
    OM_TRY(om_file_load(file, LABELS_HEADER_BYTES, source->count, labels));
    for (size_t i = 0; i < labels->length; i++) {
        OM_TRY(om_source_add_label(source, labels->bytes[i]));
    }
    return name_fashion_classes(source, labels);
}

/* The images' name with "labels" and "idx1" in it, and with or without ".gz". Empty if there is no
 * such file. */
static om_status find_labels(const char *images, om_path *path) {
    OM_TRY(om_path_format(path, "%s", images));
    char *name = path->text + (om_base_name(images) - images);
    char *kind = strstr(name, "images");
    char *rank = strstr(name, "idx3");
    for (size_t i = 0; kind && i < strlen("labels"); i++) {
        kind[i] = "labels"[i];
    }
    if (rank) {
        rank[3] = '1';
    }
    if (om_ends_with(name, ".gz")) {
        name[strlen(name) - strlen(".gz")] = '\0';
    }
    if (!om_path_exists(path)) {
        OM_TRY(om_path_format(path, "%s.gz", path->text));
    }
    if (!kind || !om_path_exists(path)) {
        path->text[0] = '\0';
    }
    return OM_OK;
}

static om_status open_pair(om_source *source) {
    om_path path;
    OM_TRY(om_source_open_file(source));
    OM_TRY(om_blame(open_images(source), source->path));
    OM_TRY(find_labels(source->path, &path));
    if (!path.text[0]) {
        return OM_OK;
    }
    om_file file;
    om_bytes labels = {0};
    om_status status = om_file_open(source->dataset->folder, path.text, &file);
    status = status == OM_OK ? read_labels(source, &file, &labels) : status;
    om_bytes_free(&labels);
    om_file_close(&file);
    return om_blame(status, path.text);
}

static int64_t offset_of(const om_source *source, int64_t index) {
    const image_size *size = source->details;
    return IMAGES_HEADER_BYTES + index * size->height * size->width;
}

static om_status read_image(const om_source *source, int64_t index, om_contents *contents) {
    int64_t offset = offset_of(source, index);
    OM_TRY(om_file_load(&source->file, offset, offset_of(source, index + 1) - offset,
                        &contents->stored));
    contents->record = (om_byte_string){contents->stored.bytes, contents->stored.length};
    return OM_OK;
}

static om_status find_image(const om_source *source, const om_contents *contents,
                            om_sample *sample) {
    const image_size *size = source->details;
    OM_TRY(om_sample_make_pixels(sample, size->height, size->width, 1));
    memcpy(sample->pixels.pixels, contents->record.bytes, contents->record.length);
    return OM_OK;
}

static void explain_no_label(const om_source *source, const om_contents *contents) {
    (void)source, (void)contents;
    om_set_error("it has no label: beside X-images-idx3-ubyte there must be X-labels-idx1-ubyte");
}

static char *name_sample(const om_source *source, int64_t index) {
    return om_offset_name(&source->file, offset_of(source, index));
}

const om_reader om_idx_reader = {
    .name = "idx",
    .recognizes = holds_images,
    .usual_names = OM_WORDS("*images[-.]idx3-ubyte", "*images[-.]idx3-ubyte.gz"),
    .compressible = true,
    .open = open_pair,
    .read = read_image,
    .find_image = find_image,
    .explain_no_label = explain_no_label,
    .name_sample = name_sample,
};
