/* Opening a network: its ports and its parameters. */
#include "core/error.h"
#include "core/memory.h"
#include "formats/onnx/elements.h"
#include "formats/onnx/program.h"

#include <string.h>

static om_status describe_port(const Onnx__ValueInfoProto *proto, om_onnx_port *port) {
    const Onnx__TypeProto__Tensor *tensor = proto->type->tensor_type;
    *port = (om_onnx_port){proto->name ? proto->name : "", tensor->elem_type,
                           om_onnx_declared_shape(proto)};
    if (tensor->shape && tensor->shape->n_dim > OM_MAX_RANK) {
        return OM_FAIL(OM_ERROR_LIMIT, "'%.200s' has %zu dimensions, past the limit of %d",
                       port->name, tensor->shape->n_dim, OM_MAX_RANK);
    }

    for (int axis = 0; axis < port->shape.rank; axis++) {

        if (port->shape.dims[axis] > OM_MAX_DIM) {
            return OM_FAIL(OM_ERROR_LIMIT, "a dimension of '%.200s' is past the limit of 2^31 - 1",
                           port->name);
        }
    }
    return OM_OK;
}

static om_status describe_ports(om_onnx_network *network) {
    const Onnx__GraphProto *proto = network->document.model->graph;
    const om_onnx_program *program = network->program;
    om_onnx_slots inputs = program->graph.inputs;
    network->inputs = om_onnx_alloc(&network->document, proto->n_input, sizeof(om_onnx_port));
    network->outputs = om_onnx_alloc(&network->document, proto->n_output, sizeof(om_onnx_port));
    if (!network->inputs || !network->outputs) {
        return OM_ERROR_MEMORY;
    }
    for (size_t i = 0; i < proto->n_input && network->input_count < inputs.count; i++) {
        const char *name = proto->input[i]->name ? proto->input[i]->name : "";
        if (strcmp(name, program->slots[inputs.at[network->input_count]].name) == 0) {
            OM_TRY(describe_port(proto->input[i], &network->inputs[network->input_count++]));
        }
    }
    for (size_t i = 0; i < proto->n_output; i++) {
        OM_TRY(describe_port(proto->output[i], &network->outputs[network->output_count++]));
    }
    return proto->n_output ? OM_OK : OM_FAIL(OM_ERROR_FORMAT, "the graph has no outputs");
}

typedef enum role { OPERAND, WEIGHT, STATISTIC, GRID } role;

/* A slot's role is the last of those that its readers give it. */
// NOLINTNEXTLINE(misc-no-recursion): the check of support has bounded the nesting.
static void find_roles(om_onnx_network *network, const om_onnx_graph *graph, role *roles) {
    enum { FIRST_STATISTIC = 3 };
    for (int position = graph->node_count - 1; position >= 0; position--) {
        const om_onnx_node *node = &graph->nodes[position];
        bool is_norm = strcmp(node->op->name, "BatchNormalization") == 0;
        bool passes_on = strcmp(node->op->name, "Identity") == 0;
        network->is_quantized |= (node->op->flags & OM_ON_BYTES) != 0;
        for (int i = 0; i < node->inputs.count; i++) {
            role own = passes_on                          ? roles[node->outputs.at[0]]
                       : node->op->flags & OM_ON_BYTES    ? GRID
                       : is_norm && i >= FIRST_STATISTIC  ? STATISTIC
                       : node->op->flags & OM_HAS_WEIGHTS ? WEIGHT
                                                          : OPERAND;
            if (node->inputs.at[i] >= 0 && own > roles[node->inputs.at[i]]) {
                roles[node->inputs.at[i]] = own;
            }
        }
        for (int i = 0; i < 2 && node->bodies[i]; i++) {
            find_roles(network, node->bodies[i], roles);
        }
    }
}

static int long_axes(const om_shape *shape) {
    int count = 0;
    for (int axis = 0; axis < shape->rank; axis++) {
        count += shape->dims[axis] > 1;
    }
    return count;
}

/* A lone number that is added or multiplied is part of a formula. */
static om_status list_parameters(om_onnx_network *network) {
    om_onnx_program *program = network->program;
    size_t count = (size_t)program->slot_count;
    role *roles = om_onnx_alloc(&network->document, count, sizeof *roles);
    network->parameters = om_onnx_alloc(&network->document, count, sizeof(om_parameter));
    if (!roles || !network->parameters) {
        return OM_ERROR_MEMORY;
    }
    find_roles(network, &program->graph, roles);
    for (int i = 0; i < program->slot_count; i++) {
        om_onnx_slot *slot = &program->slots[i];
        slot->is_parameter = slot->stored && slot->type == OM_ONNX(FLOAT) && slot->readers &&
                             !slot->is_setting && roles[i] != GRID &&
                             (roles[i] != OPERAND || long_axes(&slot->tensor->shape));
        if (slot->is_parameter) {
            om_parameter_kind kind = roles[i] == STATISTIC                 ? OM_BUFFER
                                     : long_axes(&slot->tensor->shape) > 1 ? OM_WEIGHT
                                                                           : OM_BIAS;
            network->parameters[network->parameter_count++] =
                (om_parameter){slot->name, slot->tensor, kind, kind != OM_BUFFER};
        }
    }
    return OM_OK;
}

static om_status fill(om_onnx_network *network) {
    om_onnx_document *document = &network->document;
    OM_TRY(document->status);
    om_onnx_program *program = network->program = om_onnx_alloc(document, 1, sizeof *program);
    OM_TRY(program ? om_onnx_check_support(document->model, &program->opset) : OM_ERROR_MEMORY);
    OM_TRY(om_onnx_resolve(document, program));
    OM_TRY(describe_ports(network));
    OM_TRY(om_onnx_find_stages(network));
    return list_parameters(network);
}

om_status om_onnx_network_open(om_onnx_document *document, om_onnx_network **network) {
    *network = om_alloc(1, sizeof **network);
    if (!*network) {
        om_onnx_document_free(document);
        return OM_ERROR_MEMORY;
    }
    (*network)->document = *document;
    *document = (om_onnx_document){0};
    om_status status = fill(*network);
    if (status != OM_OK) {
        om_onnx_network_close(*network);
        *network = NULL;
    }
    return status;
}

void om_onnx_network_close(om_onnx_network *network) {
    if (network) {
        for (int i = 0; network->program && i < network->program->slot_count; i++) {
            om_tensor_release(network->program->slots[i].tensor);
        }
        om_onnx_document_free(&network->document);
        om_free(network);
    }
}

void om_onnx_network_store(om_onnx_network *network) {
    for (int i = 0; i < network->program->slot_count; i++) {
        const om_onnx_slot *slot = &network->program->slots[i];
        if (slot->is_parameter) {
            slot->stored->has_raw_data = true;
            slot->stored->raw_data =
                (ProtobufCBinaryData){om_tensor_bytes(slot->tensor), slot->tensor->data};
            slot->stored->n_float_data = 0;
        }
    }
}
