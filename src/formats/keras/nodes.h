/* How a Functional model's config connects its layers, in the notations of Keras 2 and 3. */
#ifndef OM_FORMATS_KERAS_NODES_H
#define OM_FORMATS_KERAS_NODES_H

#include "formats/keras/layer.h"

/* One output of one call of a layer. */
typedef struct om_keras_link {
    const char *layer; /* NULL if the leaf is no tensor. */
    int node, tensor;
    const char *key;    /* Its key, if it is in a dictionary. */
    const json_t *leaf; /* As written. */
} om_keras_link;

typedef struct om_keras_links {
    om_keras_link items[OM_KERAS_MAX_TENSORS];
    int count;
} om_keras_links;

/* The leaves of nested lists and dictionaries, in the order in which Keras flattens them. With
 * whole_arrays, a list of numbers is one leaf. */
void om_keras_flatten(om_onnx_builder *builder, const json_t *nest, bool whole_arrays,
                      om_keras_links *links);

/* The positional and the keyword arguments of one of a layer's inbound_nodes. */
const json_t *om_keras_node_inputs(const json_t *node);
const json_t *om_keras_node_keywords(const json_t *node);

/* A number, or nested lists of them, or an array that Keras wrote so. */
om_keras_value om_keras_constant(om_keras_translation *translation, const json_t *numbers);

#endif
