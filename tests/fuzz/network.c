#include "fuzz/network.h"

#include "formats/onnx/elements.h"
#include "formats/onnx/network.h"
#include "fuzz/harness.h"

enum { MOST_PORTS = 8, MOST_ELEMENTS = 2048, OPEN_SIZE = 4 };

static bool make_input(const om_onnx_port *port, om_tensor **tensor) {
    om_shape shape = port->shape.rank < 0 ? OM_SHAPE(2, OPEN_SIZE) : port->shape;
    for (int axis = 0; axis < shape.rank; axis++) {
        shape.dims[axis] = shape.dims[axis] < 0 ? OPEN_SIZE : shape.dims[axis];
    }
    om_dtype dtype = om_onnx_type_of(port->type)->dtype;
    if (om_shape_check(&shape) != OM_OK || om_shape_count(&shape) > MOST_ELEMENTS ||
        !succeeds(om_tensor_new_typed(&shape, dtype, OM_NCHW, tensor))) {
        return false;
    }
    for (int64_t i = 0; i < om_shape_count(&shape); i++) {
        om_set_number((*tensor)->data, dtype, i, (double)((i + 1) % 3));
    }
    return true;
}

static void run(const om_onnx_network *network, om_tensor *const *inputs) {
    om_onnx_runner *runner = NULL;
    om_tensor *outputs[MOST_PORTS];
    if (succeeds(om_onnx_runner_create(network, OM_DEVICE(.threads = 1), &runner)) &&
        succeeds(om_onnx_run(runner, inputs, outputs))) {
        for (int i = 0; i < network->output_count; i++) {
            touch(outputs[i]->data, om_tensor_bytes(outputs[i]));
            om_tensor_release(outputs[i]);
        }
    }
    om_onnx_runner_destroy(runner);
}

void try_network(om_onnx_document *document) {
    om_onnx_network *network = NULL;
    if (!succeeds(om_onnx_network_open(document, &network))) {
        return;
    }
    om_tensor *inputs[MOST_PORTS] = {0};
    bool ready = network->input_count <= MOST_PORTS && network->output_count <= MOST_PORTS;
    for (int i = 0; ready && i < network->input_count; i++) {
        ready = make_input(&network->inputs[i], &inputs[i]);
    }
    if (ready) {
        run(network, inputs);
    }
    for (int i = 0; i < MOST_PORTS; i++) {
        om_tensor_release(inputs[i]);
    }
    om_onnx_network_close(network);
}
