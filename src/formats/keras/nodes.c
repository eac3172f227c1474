#include "formats/keras/nodes.h"

#include "formats/json.h"
#include "formats/keras/settings.h"

#include <stdlib.h>
#include <string.h>

/* NOLINTBEGIN(misc-no-recursion): depth is limited. */

static bool read_link(const json_t *list, om_keras_link *link) {
    int32_t node = 0, tensor = 0;
    const char *layer = json_string_value(json_array_get(list, 0));
    if (!layer || !om_json_as_integer(json_array_get(list, 1), &node)) {
        return false;
    }
    if (strcmp(layer, "_CONSTANT_VALUE") == 0) {
        link->leaf = json_array_get(list, 2);
        return true;
    }
    if (!om_json_as_integer(json_array_get(list, 2), &tensor)) {
        return false;
    }
    *link = (om_keras_link){layer, node, tensor, link->key, list};
    return true;
}

/* Both ends, since the arguments of 2 - x start with a number too. */
static bool holds_numbers(const json_t *nest) {
    const json_t *first = nest, *last = nest;
    while (json_is_array(first)) {
        first = json_array_get(first, 0);
    }
    while (json_is_array(last)) {
        last = json_array_get(last, json_array_size(last) - 1);
    }
    return json_is_number(first) && json_is_number(last);
}

static int compare_keys(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void flatten(om_onnx_builder *builder, const json_t *nest, const char *key,
                    bool whole_arrays, int depth, om_keras_links *links) {
    enum { MAX_DEPTH = 8 };
    nest = om_keras_unwrap(nest);
    if (depth > MAX_DEPTH || links->count == OM_KERAS_MAX_TENSORS ||
        json_object_size(nest) > OM_KERAS_MAX_TENSORS) {
        om_keras_fail(builder, OM_ERROR_LIMIT,
                      "its arguments are more than %d, or nest over %d deep", OM_KERAS_MAX_TENSORS,
                      MAX_DEPTH);
        return;
    }
    om_keras_link link = {.key = key, .leaf = nest};
    const json_t *history = om_keras_get(json_object_get(nest, "config"), "keras_history");
    if (read_link(history ? history : nest, &link) || json_object_get(nest, "class_name") ||
        !(json_is_array(nest) || json_is_object(nest)) || (whole_arrays && holds_numbers(nest))) {
        links->items[links->count++] = link;
        return;
    }
    for (size_t i = 0; i < json_array_size(nest); i++) {
        flatten(builder, json_array_get(nest, i), NULL, whole_arrays, depth + 1, links);
    }
    const char *keys[OM_KERAS_MAX_TENSORS], *name = NULL;
    size_t count = 0;
    json_t *item = NULL;
    json_object_foreach((json_t *)nest, name, item) {
        keys[count++] = name;
    }
    qsort((void *)keys, count, sizeof *keys, compare_keys);
    for (size_t i = 0; i < count; i++) {
        flatten(builder, json_object_get(nest, keys[i]), keys[i], whole_arrays, depth + 1, links);
    }
}

void om_keras_flatten(om_onnx_builder *builder, const json_t *nest, bool whole_arrays,
                      om_keras_links *links) {
    links->count = 0;
    if (nest) {
        flatten(builder, nest, NULL, whole_arrays, 0, links);
    }
}

const json_t *om_keras_node_inputs(const json_t *node) {
    return json_is_object(node) ? json_object_get(node, "args") : node;
}

/* Keras 2 repeats them behind each input. */
const json_t *om_keras_node_keywords(const json_t *node) {
    if (json_object_get(node, "args")) {
        return json_object_get(node, "kwargs");
    }
    while (json_is_array(json_array_get(node, 0))) {
        node = json_array_get(node, 0);
    }
    return json_array_get(node, 3);
}

static bool read_numbers(const json_t *nest, const om_shape *shape, int axis, float **next) {
    if (axis == shape->rank) {
        *(*next)++ = (float)json_number_value(nest);
        return json_is_number(nest);
    }
    bool fine = (int64_t)json_array_size(nest) == shape->dims[axis];
    for (size_t i = 0; fine && i < json_array_size(nest); i++) {
        fine = read_numbers(json_array_get(nest, i), shape, axis + 1, next);
    }
    return fine;
}

/* NOLINTEND(misc-no-recursion) */

om_keras_value om_keras_constant(om_keras_translation *translation, const json_t *numbers) {
    enum { MAX_NUMBERS = 1 << 16 };
    om_onnx_builder *builder = &translation->builder;
    if (json_is_object(numbers)) {
        numbers = json_object_get(json_object_get(numbers, "config"), "value");
    }
    om_keras_value constant = {"", .type = OM_ONNX(FLOAT)};
    om_shape *shape = &constant.shape;
    for (const json_t *list = numbers; json_array_size(list) && shape->rank < OM_KERAS_MAX_RANK;
         list = json_array_get(list, 0)) {
        shape->dims[shape->rank++] = (int64_t)json_array_size(list);
    }
    int64_t count = om_keras_product(shape, 0, shape->rank);
    float *values = count <= MAX_NUMBERS ? om_keras_alloc(translation, count, sizeof(float)) : NULL;
    float *next = values;
    if (OM_KERAS_REQUIRE(builder, values && read_numbers(numbers, shape, 0, &next),
                         "a constant is not an array of up to %d numbers", MAX_NUMBERS)) {
        constant.name = om_onnx_add_constant(builder, NULL, OM_ONNX(FLOAT), shape, values);
    }
    om_onnx_release(&translation->scratch, values);
    return constant;
}
