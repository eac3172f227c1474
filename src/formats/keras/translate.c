#include "formats/keras/translate.h"

#include "core/arithmetic.h"
#include "formats/json.h"
#include "formats/keras/layers/layers.h"
#include "formats/keras/nodes.h"
#include "formats/keras/survey.h"

#include <string.h>

static int32_t input_type(om_onnx_builder *builder, const char *name) {
    static const struct {
        const char *name;
        int32_t type;
    } types[] = {{"int8", OM_ONNX(INT8)},   {"uint8", OM_ONNX(UINT8)}, {"int16", OM_ONNX(INT16)},
                 {"int32", OM_ONNX(INT32)}, {"int64", OM_ONNX(INT64)}, {"bool", OM_ONNX(BOOL)}};
    for (size_t i = 0; i < OM_COUNT(types); i++) {
        if (strcmp(name, types[i].name) == 0) {
            return types[i].type;
        }
    }
    if (!strstr(name, "float")) {
        om_keras_fail(builder, OM_ERROR_UNSUPPORTED, "inputs of %.40s are not supported", name);
    }
    return OM_ONNX(FLOAT);
}

static const json_t *declared_shape(const json_t *config) {
    const json_t *shape = om_keras_get(config, "batch_shape");
    return shape ? shape : om_keras_get(config, "batch_input_shape");
}

static void add_input(om_keras_call *call, const char *name, const json_t *sizes,
                      const char *type) {
    om_onnx_builder *builder = call->builder;
    size_t rank = json_array_size(sizes);
    if (!OM_KERAS_REQUIRE(builder, rank > 0 && rank <= OM_KERAS_MAX_RANK,
                          "the input %.100s needs a shape of 1 to %d axes; build the model before "
                          "saving it",
                          name, OM_KERAS_MAX_RANK)) {
        return;
    }
    om_keras_value x = {.type = input_type(builder, type), .shape = {(int)rank, {-1}}};
    for (size_t axis = 1; axis < rank; axis++) {
        const json_t *given = json_array_get(sizes, axis);
        int32_t size = -1;
        (void)OM_KERAS_REQUIRE(
            builder, json_is_null(given) || (om_json_as_integer(given, &size) && size > 0),
            "the input %.100s has a size that is not positive", name);
        x.shape.dims[axis] = size;
    }
    x.name = om_onnx_add_input(builder, om_keras_unique(call->translation, name), x.type, &x.shape);
    om_keras_append(call->translation, &call->inputs, x);
}

static void add_sequential_input(om_keras_call *call) {
    const om_keras_layer *model = call->layer, *first = model;
    while (first->kind->children == OM_KERAS_LAYERS && first->member_count > 0) {
        first = first->members[0].layer;
    }
    const json_t *built = json_object_get(call->translation->source->config, "build_config");
    const json_t *sizes = declared_shape(first->config);
    const char *type = sizes ? om_keras_text(first->config, "dtype", "float32") : "float32";
    sizes = sizes ? sizes : om_keras_get(model->config, "build_input_shape");
    sizes = sizes ? sizes : om_keras_get(built, "input_shape");
    add_input(call, om_keras_is_input(first) ? first->name : "input", sizes, type);
}

static void add_functional_inputs(om_keras_call *call, om_keras_links *links) {
    const om_keras_layer *model = call->layer;
    om_keras_flatten(call->builder, om_keras_get(model->config, "input_layers"), false, links);
    for (int i = 0; i < links->count && om_keras_ok(call->builder); i++) {
        const char *name = links->items[i].layer ? links->items[i].layer : "";
        const json_t *config = NULL;
        for (int j = 0; j < model->member_count && !config; j++) {
            if (om_keras_text_is(model->members[j].entry, "name", name)) {
                config = model->members[j].layer->config;
            }
        }
        if (OM_KERAS_REQUIRE(call->builder, config && *name, "no layer is the input %.100s",
                             name)) {
            add_input(call, name, declared_shape(config),
                      om_keras_text(config, "dtype", "float32"));
        }
    }
}

static void translate_model(om_keras_translation *translation, om_keras_layer *model) {
    om_onnx_builder *builder = &translation->builder;
    om_keras_call call = {translation, builder, .layer = model};
    om_keras_links *links = om_keras_alloc(translation, 1, sizeof *links);
    if (!links) {
        return;
    }
    bool is_sequential = om_keras_is_sequential(model);
    if (is_sequential) {
        add_sequential_input(&call);
    } else {
        add_functional_inputs(&call, links);
    }
    if (!om_keras_apply(&call)) {
        return;
    }
    om_keras_flatten(builder, om_keras_get(model->config, "output_layers"), false, links);
    for (int i = 0; i < call.outputs.count; i++) {
        const om_keras_link *link = &links->items[i];
        const char *name = is_sequential ? model->members[model->member_count - 1].layer->name
                           : link->key && *link->key ? link->key
                                                     : link->layer;
        om_keras_value y = om_keras_plain(builder, call.outputs.items[i]);
        om_onnx_add_output(builder, y.name, om_keras_unique(translation, *name ? name : "output"),
                           y.type, &y.shape);
    }
}

om_status om_keras_translate(const om_keras_source *source, om_onnx_document *document) {
    const char *name = om_keras_text(json_object_get(source->config, "config"), "name", "model");
    om_keras_translation translation = {om_onnx_start(document, name), source,
                                        .names = json_object()};
    om_keras_layer *model =
        om_keras_ok(&translation.builder) ? om_keras_survey(&translation) : NULL;
    if (model) {
        om_keras_locate_weights(&translation, model);
    }
    if (model && om_keras_ok(&translation.builder)) {
        translate_model(&translation, model);
    }
    json_decref(translation.names);
    om_onnx_document_free(&translation.scratch);
    return document->status;
}
