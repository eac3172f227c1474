/* An input is a byte that picks a row of `kinds`, a record file, and perhaps SEPARATOR and the file
 * that goes with it. */
#include "core/arithmetic.h"
#include "data/readers/file.h"
#include "data/readers/formats.h"
#include "fuzz/harness.h"

#include <isa-l/crc.h>
#include <ommat/dataset.h>
#include <stdlib.h>
#include <string.h>

#define SEPARATOR "<next>"

static const struct {
    const char *name, *companion;
    bool has_index, mends_checksums;
} kinds[] = {
    {"x.tfrecord", "x.idx", true, false},
    {"x.tfrecord", "x.idx", true, true},
    {"x.rec", "x.idx", true, false},
    {"data.mdb", "classes.txt", false, false},
    {"x-images-idx3-ubyte", "x-labels-idx1-ubyte", false, false},
};

static void put_checksum(uint8_t *bytes, size_t length) {
    uint32_t sum = ~crc32_iscsi(bytes, (int)length, UINT32_MAX);
    sum = (sum >> 15 | sum << 17) + 0xa282ead8U;
    memcpy(bytes + length, &sum, sizeof sum);
}

/* Otherwise hardly any changed record would get as far as its parser. */
static void mend_checksums(uint8_t *bytes, size_t size) {
    enum { LENGTH = 8, HEAD = 12, FRAME = 16 };
    for (size_t at = 0; size - at >= FRAME;) {
        uint64_t length = om_read_u64le(bytes + at);
        put_checksum(bytes + at, LENGTH);
        if (length > size - at - FRAME) {
            return;
        }
        put_checksum(bytes + at + HEAD, length);
        at += FRAME + length;
    }
}

static bool skip(const char *message, void *user) {
    (void)user;
    touch(message, strlen(message));
    return true;
}

static void touch_record(const om_record *record) {
    const om_record_info *info = om_record_describe(record);
    touch(info->bytes, info->length);
    touch(info->image, info->image_length);
    touch(info->labels, info->label_count * sizeof(float));
    const om_feature *feature = NULL;
    for (size_t i = 0; (feature = om_record_feature(record, i)); i++) {
        const om_byte_string *strings = feature->values;
        touch(feature->values, feature->count * (feature->kind == OM_FEATURE_FLOAT ? 4 : 8));
        for (size_t j = 0; feature->kind == OM_FEATURE_BYTES && j < feature->count; j++) {
            touch(strings[j].bytes, strings[j].length);
        }
    }
}

static void read_all(const char *path, const char *index) {
    const char *const indexes[] = {index, NULL};
    om_dataset *dataset = NULL;
    if (!succeeds(om_dataset_open(
            &path, 1,
            OM_DATASET(.on_bad = skip, .index_files = index ? indexes : NULL, .threads = 1),
            &dataset))) {
        return;
    }
    for (int64_t i = 0; i < om_dataset_describe(dataset)->samples; i++) {
        om_record *record = NULL;
        if (succeeds(om_record_read(dataset, i, &record))) {
            touch_record(record);
        }
        om_record_destroy(record);
    }
    const om_inspection *inspection = NULL;
    succeeds(om_dataset_inspect(dataset, &inspection));
    om_dataset_release(dataset);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    uint8_t *bytes = size > 1 ? malloc(--size) : NULL;
    if (!bytes) {
        return 0;
    }
    memcpy(bytes, data + 1, size);
    __auto_type kind = &kinds[data[0] % OM_COUNT(kinds)];
    const uint8_t *separator = memmem(bytes, size, SEPARATOR, strlen(SEPARATOR));
    size_t first = separator ? (size_t)(separator - bytes) : size;
    if (kind->mends_checksums) {
        mend_checksums(bytes, first);
    }
    clear_folder();
    put_file(kind->name, bytes, first);
    if (separator) {
        put_file(kind->companion, separator + strlen(SEPARATOR), size - first - strlen(SEPARATOR));
    }
    free(bytes);
    /* Text would be a list, which could name any file on this machine. */
    om_file_kind found;
    if (succeeds(om_identify_file(kind->name, &found)) && !found.text) {
        read_all(kind->name, separator && kind->has_index ? kind->companion : NULL);
    }
    return 0;
}
