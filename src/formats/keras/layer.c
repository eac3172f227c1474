#include "formats/keras/layer.h"

#include "formats/keras/settings.h"

#include <string.h>

void *om_keras_alloc(om_keras_translation *translation, size_t count, size_t size) {
    void *memory = om_onnx_alloc(&translation->scratch, count, size);
    if (!memory) {
        om_keras_fail(&translation->builder, OM_ERROR_MEMORY, "out of memory");
    }
    return memory;
}

void om_keras_append(om_keras_translation *translation, om_keras_values *list, om_keras_value x) {
    if (list->count == OM_KERAS_MAX_TENSORS) {
        om_keras_fail(&translation->builder, OM_ERROR_LIMIT, "it has more than %d tensors",
                      OM_KERAS_MAX_TENSORS);
        return;
    }
    if ((list->count & (list->count - 1)) == 0) {
        om_keras_value *larger =
            om_keras_alloc(translation, list->count ? 2 * (size_t)list->count : 1, sizeof x);
        if (!larger) {
            return;
        }
        list->items = list->count ? memcpy(larger, list->items, list->count * sizeof x) : larger;
    }
    list->items[list->count++] = x;
}

const char *om_keras_unique(om_keras_translation *translation, const char *name) {
    om_onnx_builder *builder = &translation->builder;
    const char *unique = name;
    for (json_t *uses;
         om_keras_ok(builder) && (uses = json_object_get(translation->names, unique));) {
        json_integer_set(uses, json_integer_value(uses) + 1);
        unique = om_onnx_text(builder->document, "%s_%lld", unique, json_integer_value(uses));
    }
    if (json_object_set_new_nocheck(translation->names, unique, json_integer(0)) != 0) {
        om_keras_fail(builder, OM_ERROR_MEMORY, "out of memory");
    }
    return unique;
}

static bool check_inputs(om_keras_call *call) {
    const om_keras_kind *kind = call->layer->kind;
    if (!OM_KERAS_REQUIRE(call->builder, call->inputs.count > 0, "it has no input")) {
        return false;
    }
    for (int i = 0; i < call->inputs.count; i++) {
        om_keras_value *x = &call->inputs.items[i];
        if (!OM_KERAS_REQUIRE(call->builder, x->name && (x->shape.rank > 0 || call->layer->is_op),
                              "an input is not a batch")) {
            return false;
        }
        x->mask = x->mask && x->mask->name ? x->mask : NULL;
        *x = kind->takes_integers ? *x : om_keras_cast(call->builder, *x, OM_ONNX(FLOAT));
    }
    const om_shape *shape = &call->inputs.items[0].shape;
    return OM_KERAS_REQUIRE(call->builder, !kind->rank || shape->rank == kind->rank,
                            "%s takes %d axes, but its input is %s", kind->name, kind->rank,
                            om_shape_format(shape).text);
}

static void check_output(om_onnx_builder *builder, om_keras_value y) {
    om_shape known = y.shape;
    bool empty = false;
    for (int axis = 0; axis < known.rank; axis++) {
        empty = empty || known.dims[axis] == 0;
        known.dims[axis] = known.dims[axis] < 0 ? 1 : known.dims[axis];
    }
    if (empty) {
        om_keras_fail(builder, OM_ERROR_FORMAT, "its input is too small");
    } else if (om_keras_ok(builder) &&
               (known.rank > OM_KERAS_MAX_RANK || om_shape_check(&known) != OM_OK)) {
        om_keras_fail(builder, OM_ERROR_LIMIT, "its output %s is too large, or has over %d axes",
                      om_shape_format(&y.shape).text, OM_KERAS_MAX_RANK);
    }
}

static om_keras_value *new_mask(om_keras_translation *translation, om_keras_value mask) {
    om_keras_value *kept = mask.name ? om_keras_alloc(translation, 1, sizeof mask) : NULL;
    return kept ? memcpy(kept, &mask, sizeof mask) : NULL;
}

bool om_keras_has_room(om_onnx_builder *builder) {
    if (om_keras_ok(builder) && *builder->serial > OM_KERAS_MAX_NAMES) {
        om_keras_fail(builder, OM_ERROR_LIMIT, "the model becomes more than %d nodes and values",
                      OM_KERAS_MAX_NAMES);
    }
    return om_keras_ok(builder);
}

bool om_keras_apply(om_keras_call *call) {
    om_keras_translation *translation = call->translation;
    om_onnx_builder *builder = call->builder;
    const char *outer = builder->layer;
    builder->layer = call->layer->name;
    /* Shared layers can nest more deeply than the config does. */
    if (++translation->depth > OM_KERAS_MAX_DEPTH + 1) {
        om_keras_fail(builder, OM_ERROR_LIMIT, "layers nest more than %d deep", OM_KERAS_MAX_DEPTH);
    } else if (++translation->calls > OM_KERAS_MAX_CALLS) {
        om_keras_fail(builder, OM_ERROR_LIMIT, "the model calls more than %d layers",
                      OM_KERAS_MAX_CALLS);
    }
    if (om_keras_has_room(builder) && check_inputs(call)) {
        call->layer->kind->translate(call);
        (void)OM_KERAS_REQUIRE(builder, call->outputs.count > 0, "it has no output");
    }
    for (int i = 0; i < call->outputs.count; i++) {
        check_output(builder, call->outputs.items[i]);
    }
    if (call->layer->kind->keeps_mask && call->outputs.count > 0) {
        om_keras_value x = call->inputs.items[0], *y = &call->outputs.items[0];
        y->mask = !x.mask || y->name == x.name ? x.mask : new_mask(translation, *x.mask);
    }
    translation->depth--;
    builder->layer = outer;
    return om_keras_ok(builder);
}

bool om_keras_is_frozen(const om_keras_call *call) {
    return call->in_frozen_layer || !om_keras_flag(call, "trainable", true);
}

om_keras_call om_keras_inner_call(const om_keras_call *call, om_keras_layer *layer) {
    return (om_keras_call){call->translation, call->builder, .layer = layer,
                           .in_frozen_layer = om_keras_is_frozen(call)};
}

void om_keras_return_masked(om_keras_call *call, om_keras_value y, om_keras_value mask) {
    y.mask = new_mask(call->translation, mask);
    om_keras_append(call->translation, &call->outputs, y);
}

void om_keras_return(om_keras_call *call, om_keras_value y) {
    om_keras_return_masked(call, y, (om_keras_value){0});
}

om_keras_values om_keras_keyword_values(const om_keras_call *call, const char *keyword) {
    for (const om_keras_keyword *given = call->tensors; given; given = given->next) {
        if (strcmp(given->name, keyword) == 0) {
            return given->values;
        }
    }
    return (om_keras_values){0};
}

om_keras_value om_keras_argument(const om_keras_call *call, int position, const char *keyword) {
    if (position < call->inputs.count) {
        return call->inputs.items[position];
    }
    om_keras_values given = om_keras_keyword_values(call, keyword);
    return given.count ? given.items[0] : (om_keras_value){0};
}

om_keras_value om_keras_mask(const om_keras_call *call, const char *keyword, int position,
                             om_keras_value x) {
    om_keras_values given = om_keras_keyword_values(call, keyword);
    if (given.items && position < given.count && given.items[position].name) {
        return om_keras_cast(call->builder, given.items[position], OM_ONNX(BOOL));
    }
    return x.mask ? *x.mask : (om_keras_value){0};
}
