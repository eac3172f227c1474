/* Finding all that a model has and ommat lacks, before any work. */
#include "core/error.h"
#include "core/text.h"
#include "formats/onnx/elements.h"
#include "formats/onnx/program.h"
#include "ops/window.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

typedef struct lacks {
    char text[OM_MESSAGE_BYTES - 280]; /* Each item follows ", ", and one ends the text. */
    bool overflows;
} lacks;

__attribute__((format(printf, 2, 3))) static void add(lacks *list, const char *format, ...) {
    char words[120];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(words, sizeof words, format, arguments);
    va_end(arguments);
    char item[sizeof words + 4];
    size_t length = (size_t)snprintf(item, sizeof item, ", %s, ", words);
    size_t used = strlen(list->text) - 2;
    if (!strstr(list->text, item) && used + length < sizeof list->text) {
        memcpy(list->text + used, item, length + 1);
    }
    list->overflows = list->overflows || !strstr(list->text, item);
}

static bool is_allowed(const char *allowed, const Onnx__AttributeProto *attribute) {
    const char *name = attribute->name ? attribute->name : "";
    while (allowed && *allowed) {
        bool must_be_off = *allowed == '!';
        allowed += must_be_off;
        size_t length = strcspn(allowed, " ");
        if (strlen(name) == length && strncmp(name, allowed, length) == 0) {
            ProtobufCBinaryData text = attribute->s;
            bool is_off = !text.len || (text.len == 4 && memcmp(text.data, "none", 4) == 0);
            return !must_be_off || (is_off && !attribute->i);
        }
        allowed += length + (allowed[length] == ' ');
    }
    return false;
}

static void check_type(lacks *list, int64_t code) {
    const om_onnx_type *type = om_onnx_type_of(code == (int32_t)code ? (int32_t)code : 0);
    if (!type->bytes) {
        add(list, "elements of %s", type->name);
    }
}

/* A subgraph's ports need no types. */
static void check_ports(lacks *list, Onnx__ValueInfoProto *const *ports, size_t count, int depth) {
    for (size_t i = 0; i < count; i++) {
        const Onnx__TypeProto *type = ports[i]->type;
        if (type && type->value_case == ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE && type->tensor_type) {
            check_type(list, depth && !type->tensor_type->elem_type ? OM_ONNX(FLOAT)
                                                                    : type->tensor_type->elem_type);
        } else if (!depth || (type && type->value_case != ONNX__TYPE_PROTO__VALUE__NOT_SET)) {
            add(list, "inputs or outputs that are not tensors");
        }
    }
}

/* What an op's row cannot say. */
static void check_form(lacks *list, const Onnx__NodeProto *node, const char *op, int64_t opset) {
    int since = strcmp(op, "Scan") == 0 ? 9 : strcmp(op, "PRelu") == 0 ? 7 : 0;
    if (opset && opset < since) {
        add(list, "%s before opset %d", op, since);
    }
    const Onnx__AttributeProto *spatial = om_onnx_attribute_of(node, "spatial");
    if (spatial && !spatial->i) {
        add(list, "%s with statistics for each pixel", op);
    }
    const Onnx__AttributeProto *window = om_onnx_attribute_of(node, "kernel_shape");
    if (window && window->n_ints > OM_MAX_WINDOW_RANK) {
        add(list, "%s in over %d dimensions", op, OM_MAX_WINDOW_RANK);
    }
}

static void check_node(lacks *list, const Onnx__NodeProto *node, int64_t opset) {
    const om_onnx_op *op = om_onnx_find_op(node);
    if (!op) {
        const char *domain = om_onnx_domain(node->domain);
        add(list, "%s%s%s", domain, *domain ? "." : "", node->op_type ? node->op_type : "no op");
        return;
    }
    check_form(list, node, op->name, opset);
    for (size_t i = 0; i < node->n_attribute; i++) {
        const Onnx__AttributeProto *attribute = node->attribute[i];
        if (!is_allowed(op->attributes, attribute)) {
            add(list, "%s with %s", op->name, attribute->name ? attribute->name : "no name");
        } else if (attribute->t || strcmp(attribute->name, "to") == 0 ||
                   (strcmp(attribute->name, "output_dtype") == 0 && attribute->i)) {
            check_type(list, attribute->t ? attribute->t->data_type : attribute->i);
        }
    }
    for (size_t i = (size_t)op->more_outputs + 1; i < node->n_output; i++) {
        if (*node->output[i]) {
            add(list, "%s with over %d output%s", op->name, op->more_outputs + 1,
                op->more_outputs ? "s" : "");
        }
    }
}

// NOLINTNEXTLINE(misc-no-recursion): depth bounds it.
static om_status check_graph(lacks *list, const Onnx__GraphProto *graph, int64_t opset, int depth) {
    if (depth > OM_ONNX_MOST_NESTING) {
        return OM_FAIL(OM_ERROR_LIMIT, "its subgraphs nest past the limit of %d deep",
                       OM_ONNX_MOST_NESTING);
    }
    for (size_t i = 0; i < graph->n_node; i++) {
        const Onnx__NodeProto *node = graph->node[i];
        check_node(list, node, opset);
        for (size_t j = 0; j < node->n_attribute; j++) {
            const Onnx__GraphProto *body = node->attribute[j]->g;
            OM_TRY(body ? check_graph(list, body, opset, depth + 1) : OM_OK);
        }
    }
    check_ports(list, graph->input, graph->n_input, depth);
    check_ports(list, graph->output, graph->n_output, depth);
    for (size_t i = 0; i < graph->n_initializer; i++) {
        check_type(list, graph->initializer[i]->data_type);
    }
    if (graph->n_sparse_initializer) {
        add(list, "sparse initializers");
    }
    return OM_OK;
}

om_status om_onnx_check_support(const Onnx__ModelProto *model, int64_t *opset) {
    lacks list = {", "};
    const int64_t *stated = om_onnx_opset(model);
    *opset = stated ? *stated : 0;
    if (*opset > OM_ONNX_NEWEST_OPSET) {
        add(&list, "opset %" PRId64 " (the newest known is %d)", *opset, OM_ONNX_NEWEST_OPSET);
    }
    OM_TRY(check_graph(&list, model->graph, *opset, 0));
    if (list.text[2]) {
        return OM_FAIL(OM_ERROR_UNSUPPORTED, "not supported: %.*s%s%s", (int)strlen(list.text) - 4,
                       list.text + 2, list.overflows ? ", and more" : "",
                       model->n_functions ? "; onnx.inliner expands a model's own functions" : "");
    }
    return *opset > 0 ? OM_OK : OM_FAIL(OM_ERROR_FORMAT, "it names no opset of ONNX's own");
}
