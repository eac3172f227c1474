/* tf.Examples with ImageNet's keys, and DALI's index. */
#include "data/readers/tfrecord.h"
#include "core/error.h"
#include "data/codec.h"
#include "data/readers/classes.h"
#include "data/readers/example.h"
#include "data/writers/writer.h"

#include <example.pb-c.h>
#include <inttypes.h>
#include <string.h>

enum { MAX_FEATURES = 7 };

/* All that one entry of the map points to. */
typedef struct feature {
    Om__FeatureEntry entry;
    Om__FeatureValue value;
    Om__ByteStrings strings;
    Om__Floats floats;
    Om__Integers integers;
    ProtobufCBinaryData string;
    int64_t integer;
} feature;

typedef struct example {
    feature features[MAX_FEATURES];
    Om__FeatureEntry *entries[MAX_FEATURES];
    size_t count;
} example;

static feature *add_feature(example *self, const char *key, Om__FeatureValue__KindCase kind) {
    feature *added = &self->features[self->count];
    self->entries[self->count++] = &added->entry;
    om__feature_entry__init(&added->entry);
    om__feature_value__init(&added->value);
    added->entry.key = (char *)key;
    added->entry.value = &added->value;
    added->value.kind_case = kind;
    return added;
}

static void add_string(example *self, const char *key, om_byte_string text) {
    if (text.length > 0) {
        feature *added = add_feature(self, key, OM__FEATURE_VALUE__KIND_STRINGS);
        om__byte_strings__init(added->value.strings = &added->strings);
        added->string = (ProtobufCBinaryData){text.length, (uint8_t *)text.bytes};
        added->strings.values = &added->string;
        added->strings.n_values = 1;
    }
}

static void add_integer(example *self, const char *key, int64_t integer) {
    feature *added = add_feature(self, key, OM__FEATURE_VALUE__KIND_INTEGERS);
    om__integers__init(added->value.integers = &added->integers);
    added->integer = integer;
    added->integers.values = &added->integer;
    added->integers.n_values = 1;
}

static void add_floats(example *self, const char *key, const om_bytes *floats) {
    feature *added = add_feature(self, key, OM__FEATURE_VALUE__KIND_FLOATS);
    om__floats__init(added->value.floats = &added->floats);
    added->floats.values = (float *)floats->bytes;
    added->floats.n_values = floats->length / sizeof(float);
}

/* The sample is known to decode, so its first byte is enough. */
static const char *format_name(const om_sample *sample) {
    switch (sample->bytes[0]) {
    case 0xff:
        return "jpeg";
    case 'R':
        return "webp";
    case 'B':
        return "bmp";
    default:
        return "png";
    }
}

static void describe(example *self, const om_swept *swept, const om_class *its_class) {
    const om_sample *sample = &swept->sample;
    add_string(self, OM_IMAGE_KEY, (om_byte_string){sample->bytes, sample->length});
    add_string(self, "image/format", om_as_bytes(format_name(sample)));
    add_integer(self, OM_HEIGHT_KEY, swept->height);
    add_integer(self, OM_WIDTH_KEY, swept->width);
    if (sample->label != OM_NO_LABEL) {
        add_integer(self, OM_LABEL_KEY, sample->label);
    } else if (sample->contents->numbers.length > 0) {
        add_floats(self, OM_LABEL_KEY, &sample->contents->numbers);
    }
    if (its_class) {
        add_string(self, OM_CLASS_NAME_KEY, om_as_bytes(its_class->name));
        add_string(self, OM_WORDNET_KEY, om_as_bytes(its_class->wordnet_id));
    }
}

static void write_checked(FILE *stream, const void *bytes, size_t length) {
    uint32_t checksum = om_tfrecord_checksum(bytes, length);
    fwrite(bytes, 1, length, stream);
    fwrite(&checksum, sizeof checksum, 1, stream);
}

static om_status add(om_output *output, const om_swept *swept, const om_class *its_class) {
    example self = {0};
    describe(&self, swept, its_class);
    Om__FeatureMap map = OM__FEATURE_MAP__INIT;
    Om__Example message = OM__EXAMPLE__INIT;
    map.entries = self.entries;
    map.n_entries = self.count;
    message.features = &map;
    uint64_t length = om__example__get_packed_size(&message);
    OM_TRY(om_bytes_reserve(&output->buffer, length));
    om__example__pack(&message, output->buffer.bytes);
    fprintf(output->index, "%" PRId64 " %" PRIu64 "\n", (int64_t)ftello(output->data),
            length + OM_TFRECORD_FRAME_BYTES);
    write_checked(output->data, &length, sizeof length);
    write_checked(output->data, output->buffer.bytes, length);
    return OM_OK;
}

const om_writer om_tfrecord_writer = {.index_has_sizes = true, .suffix = ".tfrecord", .add = add};
