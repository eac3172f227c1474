#include "formats/export/edit.h"

#include "core/arithmetic.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/text.h"
#include "formats/onnx/elements.h"

#include <jansson.h>
#include <stdlib.h>

om_status om_onnx_copy(const om_onnx_document *document, om_onnx_document *copy) {
    OM_TRY(document->status);
    size_t size = om_onnx__model_proto__get_packed_size(document->model);
    uint8_t *bytes = om_alloc(size, 1);
    if (!bytes) {
        return OM_ERROR_MEMORY;
    }
    om_onnx__model_proto__pack(document->model, bytes);
    om_status status = om_onnx_parse(bytes, size, NULL, copy);
    om_free(bytes);
    return status;
}

static bool is_named(const char *name, const char *wanted) {
    return name && *name && strcmp(name, wanted) == 0;
}

/* A builder counts on the spare room that it leaves in its own lists. */
static void *with_spare_room(om_onnx_document *document, void *list, size_t count) {
    void *larger = om_onnx_alloc(document, 2 * count + 1, sizeof(void *));
    return larger && count ? memcpy(larger, list, count * sizeof(void *)) : larger ? larger : list;
}

/* A builder's names end with a colon and a serial number. */
static void pass_name(const char *name, int *serial) {
    const char *colon = name ? strrchr(name, ':') : NULL;
    long number = colon ? strtol(colon + 1, NULL, 10) : -1;
    *serial = number >= *serial && number < INT32_MAX / 2 ? (int)number + 1 : *serial;
}

om_onnx_builder om_onnx_edit(om_onnx_document *document) {
    enum { WITH_PLAIN_INITIALIZERS = 4 }; /* Before this version, each must be an input too. */
    Onnx__GraphProto *graph = document->model->graph;
    document->model->ir_version = om_max(document->model->ir_version, WITH_PLAIN_INITIALIZERS);
    graph->node = with_spare_room(document, graph->node, graph->n_node);
    graph->initializer = with_spare_room(document, graph->initializer, graph->n_initializer);
    graph->output = with_spare_room(document, graph->output, graph->n_output);
    int *serial = om_onnx_alloc(document, 1, sizeof *serial);
    for (size_t i = 0; serial && i < graph->n_node; i++) {
        pass_name(graph->node[i]->name, serial);
        for (size_t j = 0; j < graph->node[i]->n_output; j++) {
            pass_name(graph->node[i]->output[j], serial);
        }
    }
    for (size_t i = 0; serial && i < graph->n_initializer; i++) {
        pass_name(graph->initializer[i]->name, serial);
    }
    return (om_onnx_builder){document, graph, NULL, serial};
}

const char *om_onnx_node_op(const Onnx__NodeProto *node) {
    return node->op_type && node->n_output > 0 && !*om_onnx_domain(node->domain) ? node->op_type
                                                                                 : "";
}

const char *om_onnx_node_input(const Onnx__NodeProto *node, size_t index) {
    return index < node->n_input ? node->input[index] : "";
}

int64_t om_onnx_node_int(const Onnx__NodeProto *node, const char *name, int64_t usual) {
    const Onnx__AttributeProto *found = om_onnx_attribute_of(node, name);
    return found ? found->i : usual;
}

Onnx__NodeProto *om_onnx_producer(const Onnx__GraphProto *graph, const char *value) {
    for (size_t i = graph->n_node; i-- > 0;) {
        for (size_t j = 0; j < graph->node[i]->n_output; j++) {
            if (is_named(graph->node[i]->output[j], value)) {
                return graph->node[i];
            }
        }
    }
    return NULL;
}

static Onnx__TensorProto *initializer_named(const Onnx__GraphProto *graph, const char *name) {
    for (size_t i = 0; name && i < graph->n_initializer; i++) {
        if (is_named(graph->initializer[i]->name, name)) {
            return graph->initializer[i];
        }
    }
    return NULL;
}

Onnx__TensorProto *om_onnx_stored_value(const Onnx__GraphProto *graph, const char *value) {
    enum { MOST_STEPS = 8 }; /* They may form a cycle. */
    const Onnx__NodeProto *node = om_onnx_producer(graph, value);
    for (int i = 0; i < MOST_STEPS && om_onnx_node_is(node, OM_WORDS("Identity")); i++) {
        value = om_onnx_node_input(node, 0);
        node = om_onnx_producer(graph, value);
    }
    const Onnx__AttributeProto *held =
        om_onnx_node_is(node, OM_WORDS("Constant")) ? om_onnx_attribute_of(node, "value") : NULL;
    return held ? held->t : initializer_named(graph, value);
}

bool om_onnx_stored_dims(const Onnx__GraphProto *graph, const char *value, om_shape *dims) {
    const Onnx__TensorProto *stored = om_onnx_stored_value(graph, value);
    om_tensor *tensor = NULL;
    if (!stored || stored->data_type != OM_ONNX(INT64) || stored->n_dims != 1 ||
        stored->dims[0] > OM_MAX_RANK || om_onnx_tensor_from(stored, &tensor) != OM_OK) {
        return false;
    }
    *dims = (om_shape){.rank = (int)stored->dims[0]};
    memcpy(dims->dims, tensor->data, om_tensor_bytes(tensor));
    om_tensor_release(tensor);
    return true;
}

Onnx__ValueInfoProto *om_onnx_only_input(const Onnx__GraphProto *graph) {
    Onnx__ValueInfoProto *found = NULL;
    for (size_t i = 0; i < graph->n_input; i++) {
        if (!initializer_named(graph, graph->input[i]->name)) {
            if (found) {
                return NULL;
            }
            found = graph->input[i];
        }
    }
    return found;
}

void om_onnx_declare_size(Onnx__ValueInfoProto *port, int axis, int64_t size) {
    const Onnx__TensorShapeProto *stored = om_onnx_declared_dims(port);
    if (!stored || (size_t)axis >= stored->n_dim) {
        return;
    }
    Onnx__TensorShapeProto__Dimension *dim = stored->dim[axis];
    if (size >= 0) {
        dim->value_case = ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_VALUE;
        dim->dim_value = size;
    } else if (dim->value_case != ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_PARAM) {
        dim->value_case = ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_PARAM;
        dim->dim_param = (char *)"batch";
    }
}

void om_onnx_put_node(om_onnx_builder *builder, Onnx__NodeProto *node) {
    om_onnx_add_many(builder, "Identity", NULL, NULL, 0, NULL); /* To make room. */
    if (builder->document->status == OM_OK) {
        builder->graph->node[builder->graph->n_node - 1] = node;
    }
}

void om_onnx_expose(om_onnx_builder *builder, const char *value) {
    Onnx__GraphProto *graph = builder->graph;
    om_onnx_add_output(builder, value, NULL, OM_ONNX(FLOAT), NULL);
    if (builder->document->status == OM_OK) {
        graph->n_node--; /* The Identity that would rename it. */
        graph->output[graph->n_output - 1]->name = om_onnx_text(builder->document, "%s", value);
    }
}

/* A set of names. Jansson's objects are the hash tables at hand. */
typedef struct needs {
    json_t *names;
    bool failed, grew;
} needs;

static bool is_needed(const needs *all, const char *name) {
    return name && *name && json_object_get(all->names, name);
}

static void need(needs *all, const char *name) {
    if (name && *name && !is_needed(all, name)) {
        all->failed |= json_object_set_new_nocheck(all->names, name, json_true()) != 0;
        all->grew = true;
    }
}

static bool is_node_needed(const needs *all, const Onnx__NodeProto *node) {
    bool needed = false;
    for (size_t i = 0; i < node->n_output; i++) {
        needed = needed || is_needed(all, node->output[i]);
    }
    return needed;
}

/* Goes backwards, and into subgraphs, which may read the outer one's values. */
/* NOLINTNEXTLINE(misc-no-recursion): parsing bounds the depth. */
static void find_needs(needs *all, const Onnx__GraphProto *graph) {
    for (size_t i = 0; i < graph->n_output; i++) {
        need(all, graph->output[i]->name);
    }
    for (size_t i = graph->n_node; i-- > 0;) {
        const Onnx__NodeProto *node = graph->node[i];
        bool needed = is_node_needed(all, node);
        for (size_t j = 0; needed && j < node->n_input; j++) {
            need(all, node->input[j]);
        }
        for (size_t j = 0; needed && j < node->n_attribute; j++) {
            if (node->attribute[j]->g) {
                find_needs(all, node->attribute[j]->g);
            }
        }
    }
}

#define KEEP_IF(graph, list, condition)                                                            \
    do {                                                                                           \
        size_t kept = 0;                                                                           \
        for (size_t i = 0; i < (graph)->n_##list; i++) {                                           \
            if (condition) {                                                                       \
                (graph)->list[kept++] = (graph)->list[i];                                          \
            }                                                                                      \
        }                                                                                          \
        (graph)->n_##list = kept;                                                                  \
    } while (0)

void om_onnx_prune(om_onnx_document *document) {
    Onnx__GraphProto *graph = document->model->graph;
    needs all = {json_object(), .grew = true};
    while (all.grew && !all.failed) { /* Twice, unless the nodes are out of order. */
        all.grew = false;
        find_needs(&all, graph);
    }
    if (all.failed && document->status == OM_OK) {
        document->status = OM_FAIL(OM_ERROR_MEMORY, "out of memory");
    }
    if (document->status == OM_OK) {
        KEEP_IF(graph, input, !initializer_named(graph, graph->input[i]->name));
        KEEP_IF(graph, node, is_node_needed(&all, graph->node[i]));
        KEEP_IF(graph, initializer, is_needed(&all, graph->initializer[i]->name));
        graph->n_value_info = 0;
    }
    json_decref(all.names);
}
