/* Layers that are made of others. */
#include "formats/keras/layers/layers.h"

#include "core/arithmetic.h"
#include "formats/keras/nodes.h"

static void sequential(om_keras_call *call) {
    om_keras_values values = call->inputs;
    if (!OM_KERAS_REQUIRE(call->builder, call->layer->member_count > 0, "it has no layers")) {
        return;
    }
    for (int i = 0; i < call->layer->member_count; i++) {
        om_keras_call inner = om_keras_inner_call(call, call->layer->members[i].layer);
        inner.inputs = values;
        if (!om_keras_apply(&inner)) {
            return;
        }
        values = inner.outputs;
    }
    call->outputs = values;
}

bool om_keras_is_sequential(const om_keras_layer *layer) {
    return layer->kind->translate == sequential;
}

/* One call of a Functional model. */
typedef struct network {
    om_keras_call *call;
    json_t *indices; /* Of its members, by name. */
    struct member_calls {
        om_keras_values *outputs;
        int count, done;
    } * members;
    om_keras_links *links;
} network;

/* Keras counts a model's own inputs as its first call. Keras 3 does so only among the outputs, and
 * only for Functional models. */
static int calls_before(const om_keras_call *call, const om_keras_layer *layer, bool is_output) {
    if (layer->kind->children != OM_KERAS_LAYERS) {
        return 0;
    }
    if (om_keras_since(call, 3, 0)) {
        return is_output && !om_keras_is_sequential(layer);
    }
    while (om_keras_is_sequential(layer) && layer->member_count > 0) {
        layer = layer->members[0].layer;
    }
    return layer->kind->children == OM_KERAS_LAYERS ||
           om_keras_get(layer->config, "batch_input_shape");
}

static int index_of(network *own, const char *name) {
    const json_t *index = name ? json_object_get(own->indices, name) : NULL;
    return OM_KERAS_REQUIRE(own->call->builder, index, "there is no layer %.100s", name ? name : "")
               ? (int)json_integer_value(index)
               : -1;
}

/* None, if it has not been computed yet. */
static om_keras_value follow(network *own, const om_keras_link *link, bool is_output) {
    int index = index_of(own, link->layer);
    if (index < 0) {
        return (om_keras_value){0};
    }
    const om_keras_layer *layer = own->call->layer->members[index].layer;
    int64_t node = om_max((int64_t)link->node - calls_before(own->call, layer, is_output), 0);
    if (node >= own->members[index].done) {
        return (om_keras_value){0};
    }
    om_keras_values outputs = own->members[index].outputs[node];
    return OM_KERAS_REQUIRE(own->call->builder, link->tensor >= 0 && link->tensor < outputs.count,
                            "%.100s has no output %d", link->layer, link->tensor)
               ? outputs.items[link->tensor]
               : (om_keras_value){0};
}

static bool is_ready(network *own, const json_t *nest) {
    om_keras_flatten(own->call->builder, nest, true, own->links);
    for (int i = 0; i < own->links->count; i++) {
        if (own->links->items[i].layer && !follow(own, &own->links->items[i], false).name) {
            return false;
        }
    }
    return true;
}

/* Tensors; an op's constants; and with keeps_places, None for all else. */
static om_keras_values gather(network *own, const json_t *nest, bool is_op, bool keeps_places) {
    om_keras_translation *translation = own->call->translation;
    om_keras_values values = {0};
    om_keras_flatten(own->call->builder, nest, true, own->links);
    for (int i = 0; i < own->links->count && om_keras_ok(own->call->builder); i++) {
        const om_keras_link *link = &own->links->items[i];
        bool is_array = json_is_array(link->leaf) || json_is_object(link->leaf);
        if (link->layer) {
            om_keras_append(translation, &values, follow(own, link, false));
        } else if (is_array || (is_op && json_is_number(link->leaf))) {
            om_keras_append(translation, &values, om_keras_constant(translation, link->leaf));
        } else if (keeps_places) {
            om_keras_append(translation, &values, (om_keras_value){0});
        }
    }
    return values;
}

static bool try_call(network *own, int index, const json_t *node) {
    om_keras_call inner = om_keras_inner_call(own->call, own->call->layer->members[index].layer);
    inner.arguments = om_keras_node_keywords(node);
    if (!is_ready(own, om_keras_node_inputs(node)) || !is_ready(own, inner.arguments)) {
        return false;
    }
    inner.inputs = gather(own, om_keras_node_inputs(node), inner.layer->is_op, false);
    /* Keras 3 can be given even the first input by keyword. */
    for (const char *const *key = OM_WORDS("inputs", "query", "sequences", "x", "x1");
         *key && inner.inputs.count == 0; key++) {
        inner.inputs =
            gather(own, json_object_get(inner.arguments, *key), inner.layer->is_op, false);
    }
    const char *name = NULL;
    json_t *nest = NULL;
    json_object_foreach((json_t *)inner.arguments, name, nest) {
        om_keras_keyword *keyword = om_keras_alloc(inner.translation, 1, sizeof *keyword);
        if (keyword) {
            *keyword = (om_keras_keyword){name, gather(own, nest, inner.layer->is_op, true),
                                          inner.tensors};
            inner.tensors = keyword;
        }
    }
    if (!om_keras_apply(&inner)) {
        return false;
    }
    own->members[index].outputs[own->members[index].done++] = inner.outputs;
    return true;
}

static const json_t *nodes_of(const network *own, int index) {
    return json_object_get(own->call->layer->members[index].entry, "inbound_nodes");
}

/* The config lists layers in order, but a shared one's later calls may need those after it. */
static void call_all(network *own) {
    om_keras_call *call = own->call;
    for (bool advanced = true; advanced;) {
        advanced = false;
        for (int i = 0; i < call->layer->member_count && om_keras_ok(call->builder); i++) {
            struct member_calls *member = &own->members[i];
            while (member->done < member->count &&
                   try_call(own, i, json_array_get(nodes_of(own, i), member->done))) {
                advanced = true;
            }
        }
    }
    for (int i = 0; i < call->layer->member_count; i++) {
        (void)OM_KERAS_REQUIRE(call->builder, own->members[i].done >= own->members[i].count,
                               "the inputs of %.200s are missing, or form a cycle",
                               call->layer->members[i].layer->name);
    }
}

static void connect_inputs(network *own) {
    om_keras_call *call = own->call;
    om_keras_flatten(call->builder, om_keras_get(call->layer->config, "input_layers"), false,
                     own->links);
    (void)OM_KERAS_REQUIRE(call->builder, own->links->count == call->inputs.count,
                           "it takes %d inputs, but is given %d", own->links->count,
                           call->inputs.count);
    for (int i = 0; i < own->links->count && om_keras_ok(call->builder); i++) {
        int index = index_of(own, own->links->items[i].layer);
        if (index >= 0) {
            own->members[index].outputs[0] = (om_keras_values){&call->inputs.items[i], 1};
            own->members[index].done = 1;
        }
    }
}

static void connect_outputs(network *own) {
    om_keras_call *call = own->call;
    om_keras_flatten(call->builder, om_keras_get(call->layer->config, "output_layers"), false,
                     own->links);
    for (int i = 0; i < own->links->count && om_keras_ok(call->builder); i++) {
        om_keras_value y = follow(own, &own->links->items[i], true);
        if (OM_KERAS_REQUIRE(call->builder, y.name, "no layer gives its output %d", i)) {
            om_keras_append(call->translation, &call->outputs, y);
        }
    }
}

static void functional(om_keras_call *call) {
    om_keras_translation *translation = call->translation;
    int count = call->layer->member_count;
    network own = {call, json_object(), om_keras_alloc(translation, count, sizeof *own.members),
                   om_keras_alloc(translation, 1, sizeof *own.links)};
    for (int i = 0; own.members && i < count && om_keras_ok(call->builder); i++) {
        const char *name = om_keras_text(call->layer->members[i].entry, "name", "");
        size_t calls = json_array_size(nodes_of(&own, i));
        /* A model that is called again and again pays each time, even for layers it never calls. */
        translation->calls += calls == 0;
        own.members[i].count = (int)calls;
        own.members[i].outputs = om_keras_alloc(translation, calls + 1, sizeof(om_keras_values));
        (void)OM_KERAS_REQUIRE(call->builder, !json_object_get(own.indices, name),
                               "two layers have the name %.100s", name);
        if (json_object_set_new(own.indices, name, json_integer(i)) != 0) {
            om_keras_fail(call->builder, OM_ERROR_MEMORY, "out of memory");
        }
    }
    if (own.members && own.links && om_keras_ok(call->builder)) {
        connect_inputs(&own);
        call_all(&own);
        connect_outputs(&own);
    }
    json_decref(own.indices);
    om_onnx_release(&translation->scratch, own.links);
}

/* The steps become more of the batch. */
static void time_distributed(om_keras_call *call) {
    om_onnx_builder *builder = call->builder;
    om_keras_value x = call->inputs.items[0], mask = om_keras_mask(call, "mask", 0, x);
    om_keras_call inner = om_keras_inner_call(call, call->layer->members[0].layer);
    om_keras_value step_mask = {0};
    if (mask.name && mask.shape.rank > 2) {
        step_mask = om_keras_fold(builder, mask, 2);
    }
    for (int i = 0; i < call->inputs.count; i++) {
        if (!OM_KERAS_REQUIRE(builder, call->inputs.items[i].shape.rank > 1, "it has no steps")) {
            return;
        }
        om_keras_value steps = om_keras_fold(builder, call->inputs.items[i], 2);
        steps.mask = i == 0 && step_mask.name ? &step_mask : NULL;
        om_keras_append(call->translation, &inner.inputs, steps);
    }
    for (int i = 0, count = om_keras_apply(&inner) ? inner.outputs.count : 0; i < count; i++) {
        om_keras_value y = inner.outputs.items[i], kept = mask;
        if (!om_keras_since(call, 3, 0) && y.mask) {
            kept = om_keras_unfold(builder, *y.mask, x, 2);
        } else if (!om_keras_since(call, 3, 0) && step_mask.name) {
            kept = om_keras_any(builder, mask, (1U << mask.shape.rank) - 4, false);
        }
        om_keras_return_masked(call, om_keras_unfold(builder, y, x, 2),
                               om_keras_forgets_masks(call) ? (om_keras_value){0} : kept);
    }
}

const om_keras_kind om_keras_model_kinds[] = {
    {"Sequential", sequential, .takes_integers = true, .children = OM_KERAS_LAYERS},
    {"Functional", functional, .takes_integers = true, .children = OM_KERAS_LAYERS},
    {"Model", functional, .takes_integers = true, .children = OM_KERAS_LAYERS},
    {"TimeDistributed", time_distributed, .takes_integers = true, .children = OM_KERAS_ONE_LAYER},
    {0}};
