/* Parts of records, as tensors. */
#include "core/memory.h"
#include "data/pipeline/operator.h"

#include <inttypes.h>

OM_ENDS_WITH(om_feature_options, reserved);

static om_status prepare_varying(om_stream *stream, const void *options) {
    (void)options;
    stream->varies = true;
    return OM_OK;
}

static om_elements row_of(const void *data, om_dtype dtype, size_t count) {
    return (om_elements){(void *)data, dtype, OM_SHAPE((int64_t)count)};
}

static om_status run_encoded(om_operation *operation, om_item *result) {
    const om_sample *record = operation->in[0]->record;
    const om_image *raw = &record->pixels;
    om_elements pixels = {raw->pixels, OM_U8, OM_SHAPE(raw->height, raw->width, raw->channels)};
    return om_pass_tensor(
        operation, record->bytes ? row_of(record->bytes, OM_U8, record->length) : pixels, result);
}

om_stream *om_pipe_encoded(om_pipeline *pipeline, om_stream *records) {
    static const om_operator encoded = {
        .name = "encoded",
        .operands = {{"records", OM_RECORDS, false}},
        .gives = OM_TENSORS,
        .prepare = prepare_varying,
        .run = run_encoded,
    };
    return om_add_stream(pipeline, &encoded, OM_OPERANDS(records), NULL, NULL);
}

static om_status prepare_label_values(om_stream *stream, const void *options) {
    stream->dtype = *(const om_dtype *)options;
    stream->shape = OM_SHAPE(1);
    stream->varies = stream->dtype == OM_F32;
    return stream->varies || stream->dtype == OM_I64
               ? OM_OK
               : OM_FAIL(OM_ERROR_ARGUMENT, "labels are f32 or i64");
}

static om_status run_label_values(om_operation *operation, om_item *result) {
    const om_sample *record = operation->in[0]->record;
    if (operation->stream->varies) {
        size_t count = 0;
        const float *numbers = om_sample_numbers(record, &count);
        return om_pass_tensor(operation, row_of(numbers, OM_F32, count), result);
    }
    if (record->label == OM_NO_LABEL) {
        return OM_FAIL(OM_ERROR_FORMAT, "the sample does not have one whole number for a label");
    }
    OM_TRY(om_take_tensor(operation, OM_I64, OM_SHAPE(1), result));
    *(int64_t *)result->tensor.data = record->label;
    return OM_OK;
}

om_stream *om_pipe_label_values(om_pipeline *pipeline, om_stream *records, om_dtype dtype) {
    static const om_operator label_values = {
        .name = "label_values",
        .operands = {{"records", OM_RECORDS, false}},
        .gives = OM_TENSORS,
        .needs_no_image = true,
        .prepare = prepare_label_values,
        .run = run_label_values,
    };
    return om_add_stream(pipeline, &label_values, OM_OPERANDS(records), NULL, &dtype);
}

static const struct {
    const char *name;
    om_dtype dtype;
} feature_kinds[] = {
    [OM_FEATURE_BYTES] = {"strings", OM_U8},
    [OM_FEATURE_FLOAT] = {"floats", OM_F32},
    [OM_FEATURE_INT64] = {"integers", OM_I64},
};

typedef struct wanted_feature {
    char *key;
    om_feature_kind kind;
    om_shape shape; /* With 1 for the open side. */
    int open_side;  /* Or -1. */
} wanted_feature;

static om_status prepare_feature(om_stream *stream, const void *options) {
    wanted_feature *wanted = stream->attrs;
    om_feature_options given;
    OM_READ_OPTIONS(&given, options);
    OM_TRY(om_options_check_reserved(given.reserved));
    if (!wanted->key || wanted->kind < OM_FEATURE_BYTES || wanted->kind > OM_FEATURE_INT64) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "a feature needs a key and a kind");
    }
    int64_t dims[OM_MAX_RANK] = {1};
    wanted->open_side = given.dims ? -1 : 0;
    for (int i = 0; given.dims && i < given.rank && i < OM_MAX_RANK; i++) {
        bool opens = given.dims[i] == -1 && wanted->open_side < 0;
        dims[i] = opens ? 1 : given.dims[i];
        wanted->open_side = opens ? i : wanted->open_side;
    }
    OM_TRY(om_read_sample_shape(given.dims ? given.rank : 1, dims, &wanted->shape));
    stream->varies = true;
    wanted->key = stream->owned = om_string_copy(wanted->key);
    return wanted->key ? OM_OK : OM_ERROR_MEMORY;
}

static om_status run_feature(om_operation *operation, om_item *result) {
    const wanted_feature *wanted = operation->attrs;
    const om_feature *found = om_sample_feature(operation->in[0]->record, wanted->key);
    om_dtype dtype = feature_kinds[wanted->kind].dtype;
    if (!found || found->count == 0) {
        return om_pass_tensor(operation, row_of(NULL, dtype, 0), result);
    }
    if (found->kind != wanted->kind) {
        return OM_FAIL(OM_ERROR_FORMAT, "the feature \"%s\" has %s, not %s", wanted->key,
                       feature_kinds[found->kind].name, feature_kinds[wanted->kind].name);
    }
    bool is_text = found->kind == OM_FEATURE_BYTES;
    int64_t count = (int64_t)found->count;
    int64_t unit = is_text ? 1 : om_shape_count(&wanted->shape);
    bool is_open = !is_text && wanted->open_side >= 0 && unit > 0;
    if (is_open ? count % unit != 0 : count != unit) {
        return OM_FAIL(OM_ERROR_FORMAT, "the feature \"%s\" has %" PRId64 " values, not %s%" PRId64,
                       wanted->key, count, is_open ? "a multiple of " : "", unit);
    }
    if (is_text) {
        const om_byte_string *text = found->values;
        return om_pass_tensor(operation, row_of(text->bytes, dtype, text->length), result);
    }
    om_elements numbers = {(void *)found->values, dtype, wanted->shape};
    if (is_open) {
        numbers.shape.dims[wanted->open_side] = count / unit;
    }
    return om_pass_tensor(operation, numbers, result);
}

om_stream *om_pipe_feature(om_pipeline *pipeline, om_stream *records, const char *key,
                           om_feature_kind kind, const om_feature_options *options) {
    static const om_operator feature = {
        .name = "feature",
        .operands = {{"records", OM_RECORDS, false}},
        .gives = OM_TENSORS,
        .needs_no_image = true,
        .attrs_size = sizeof(wanted_feature),
        .prepare = prepare_feature,
        .run = run_feature,
    };
    return om_add_stream(pipeline, &feature, OM_OPERANDS(records),
                         &(wanted_feature){.key = (char *)key, .kind = kind}, options);
}
