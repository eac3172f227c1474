/* A document that has been checked, and can run. Any number of threads may use one at once.
 * Messages do not name the file. */
#ifndef OM_FORMATS_ONNX_NETWORK_H
#define OM_FORMATS_ONNX_NETWORK_H

#include "formats/onnx/document.h"

#include <ommat/function.h>
#include <ommat/module.h>

typedef struct om_onnx_port {
    const char *name;
    int32_t type;   /* See om_onnx_type_of. */
    om_shape shape; /* As declared: -1 for a dimension, or a rank, that is open. */
} om_onnx_port;

typedef struct om_onnx_network {
    om_onnx_document document;
    om_onnx_port *inputs, *outputs; /* Inputs that have initializers are constants, and not here. */
    int input_count, output_count;
    /* The float initializers that are weights or running statistics, under their own names. Each
     * run reads these tensors, so they can be assigned. */
    om_parameter *parameters;
    int parameter_count;
    bool is_quantized;
    /* NULL, or the first node whose shapes or settings depend on the inputs' contents. */
    const char *needs_contents;
    struct om_onnx_program *program;
} om_onnx_network;

/* Takes over the document, even on failure. One message lists all that is not supported. */
om_status om_onnx_network_open(om_onnx_document *document, om_onnx_network **network);
void om_onnx_network_close(om_onnx_network *network); /* NULL is allowed. */

/* Brings the document's initializers up to date with the parameters, to write or to copy it. They
 * then share the parameters' memory, until those are next assigned. */
void om_onnx_network_store(om_onnx_network *network);

/* Applies the graph in any context, and fails as an op does; always, if it needs contents. Values
 * have their ports' dtypes. Declared sizes are not checked. */
void om_onnx_forward(om_context *ctx, const om_onnx_network *network, om_value *const *inputs,
                     om_mode mode, om_value **outputs);

/* Runs any network, which must outlive it: compiled for a device, up to the nodes that need
 * contents, and from those on node by node on the host. */
typedef struct om_onnx_runner om_onnx_runner;
om_status om_onnx_runner_create(const om_onnx_network *network, const om_device_options *device,
                                om_onnx_runner **runner);
void om_onnx_runner_destroy(om_onnx_runner *runner); /* NULL is allowed. */

/* inputs have their ports' dtypes. Each output is a new row-major tensor; none on failure. */
om_status om_onnx_run(om_onnx_runner *runner, om_tensor *const *inputs, om_tensor **outputs);

/* The compiled part, which takes all the inputs, and which the runner owns. Unless the network
 * needs contents, its outputs are the network's. NULL, with a message, if an input is itself a
 * setting. */
om_function *om_onnx_runner_function(om_onnx_runner *runner);

/* The ops that can be imported. name is NULL past the last. */
typedef struct om_onnx_op_info {
    const char *name;
    bool on_host; /* Whatever the device. */
    bool differentiable;
} om_onnx_op_info;
om_onnx_op_info om_onnx_op_describe(int index);

#endif
