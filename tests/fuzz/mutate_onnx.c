/* Changed bytes seldom leave a message whole, so most changes here are to one of its fields. */
#include "formats/onnx/network.h"
#include "fuzz/harness.h"

#include <math.h>
#include <string.h>

enum { MOST_PLACES = 4096 };

/* One value of a field. */
typedef struct place {
    const ProtobufCFieldDescriptor *field;
    char *message, *value;
} place;

typedef struct survey {
    place places[MOST_PLACES];
    size_t count;
} survey;

static size_t width_of(const ProtobufCFieldDescriptor *field) {
    switch (field->type) {
    case PROTOBUF_C_TYPE_BYTES:
        return sizeof(ProtobufCBinaryData);
    case PROTOBUF_C_TYPE_ENUM:
    case PROTOBUF_C_TYPE_FLOAT:
    case PROTOBUF_C_TYPE_INT32:
        return sizeof(int32_t);
    default:
        return sizeof(int64_t);
    }
}

static size_t count_of(const char *message, const ProtobufCFieldDescriptor *field) {
    const void *quantifier = message + field->quantifier_offset;
    if (field->label == PROTOBUF_C_LABEL_REPEATED) {
        return *(const size_t *)quantifier;
    }
    if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF) {
        return *(const uint32_t *)quantifier == field->id;
    }
    return field->quantifier_offset ? *(const protobuf_c_boolean *)quantifier != 0
                                    : *(void *const *)(message + field->offset) != NULL;
}

// NOLINTNEXTLINE(misc-no-recursion): parsing has bounded the nesting.
static void find_places(ProtobufCMessage *parsed, survey *found) {
    enum { MOST_OF_A_LIST = 32 };
    char *message = (char *)parsed;
    for (unsigned i = 0; i < parsed->descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &parsed->descriptor->fields[i];
        char *values = message + field->offset;
        values = field->label == PROTOBUF_C_LABEL_REPEATED ? *(char **)values : values;
        for (size_t j = 0; j < count_of(message, field) && j < MOST_OF_A_LIST; j++) {
            char *value = values + j * width_of(field);
            if (found->count < MOST_PLACES) {
                found->places[found->count++] = (place){field, message, value};
            }
            if (field->type == PROTOBUF_C_TYPE_MESSAGE) {
                find_places(*(ProtobufCMessage **)value, found);
            }
        }
    }
}

/* Drops the list's last value, or repeats this one behind it. */
static void resize_list(om_onnx_document *document, place at, bool longer) {
    size_t *count = (size_t *)(at.message + at.field->quantifier_offset),
           width = width_of(at.field);
    char **values = (char **)(at.message + at.field->offset);
    char *copy = om_onnx_alloc(document, *count + 1, width);
    if (copy) {
        memcpy(copy + *count * width, at.value, width);
        *values = memcpy(copy, *values, *count * width);
        *count = longer ? *count + 1 : *count - 1;
    }
}

static const char *pick_op(unsigned *seed) {
    size_t count = 1;
    while (om_onnx_op_describe((int)count).name) {
        count++;
    }
    return om_onnx_op_describe((int)pick(seed, count)).name;
}

/* The name of another value, for an input. */
static const char *pick_text(const survey *found, unsigned *seed) {
    place other = found->places[pick(seed, found->count)];
    return other.field->type == PROTOBUF_C_TYPE_STRING ? *(char **)other.value : "";
}

static void change(om_onnx_document *document, const survey *found, unsigned *seed) {
    static const float numbers[] = {0, -1, 0.5F, 3, 1e-30F, 1e30F, INFINITY, NAN};
    place at = found->places[pick(seed, found->count)];
    int64_t integer = pick_integer(seed);
    if (at.field->label == PROTOBUF_C_LABEL_REPEATED &&
        (at.field->type == PROTOBUF_C_TYPE_MESSAGE || pick(seed, 4) == 0)) {
        resize_list(document, at, pick(seed, 2));
    } else if (at.field->type == PROTOBUF_C_TYPE_STRING) {
        bool is_op = strcmp(at.field->name, "op_type") == 0;
        *(const char **)at.value = is_op ? pick_op(seed) : pick_text(found, seed);
    } else if (at.field->type == PROTOBUF_C_TYPE_FLOAT) {
        *(float *)at.value = numbers[pick(seed, sizeof numbers / sizeof *numbers)];
    } else if (at.field->type == PROTOBUF_C_TYPE_BYTES) {
        ProtobufCBinaryData *bytes = (ProtobufCBinaryData *)at.value;
        if (bytes->len >= sizeof integer) {
            memcpy(bytes->data + pick(seed, bytes->len / sizeof integer) * sizeof integer, &integer,
                   sizeof integer);
        }
    } else if (at.field->type != PROTOBUF_C_TYPE_MESSAGE) {
        memcpy(at.value, &integer, width_of(at.field));
    }
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
    static survey found;
    om_onnx_document document = {0};
    size_t changed = 0;
    if (pick(&seed, 8) && om_onnx_parse(data, size, NULL, &document) == OM_OK) {
        found.count = 0;
        find_places(&document.model->base, &found);
        change(&document, &found, &seed);
        if (om_onnx__model_proto__get_packed_size(document.model) <= room) {
            changed = om_onnx__model_proto__pack(document.model, data);
        }
    }
    om_onnx_document_free(&document);
    return changed ? changed : LLVMFuzzerMutate(data, size, room);
}
