/* A network from the tensors of a file. Names are those of our modules. Messages give the cause,
 * but not the path. */
#ifndef OM_FORMATS_WEIGHTS_H
#define OM_FORMATS_WEIGHTS_H

#include "formats/tensor_names.h"
#include "nn/network.h"

enum { OM_MAX_CLASSES = 1 << 20 };

typedef struct om_weights {
    const om_safetensors *file;
    om_naming naming;
} om_weights;

/* NULL if there is none. */
const om_stored_tensor *om_weights_find(const om_weights *source, const char *name);

/* Fails unless it is there, has that rank and is not empty. */
om_status om_weights_require(const om_weights *source, const char *name, int rank,
                             const om_stored_tensor **stored);

/* These read the first and the last layer's weight. */
om_status om_weights_input_channels(const om_weights *source, const char *stem, int32_t *channels);
om_status om_weights_classes(const om_weights *source, const char *head, int32_t *classes);

/* Fails unless the file has exactly the tensors that network calls for. */
om_status om_weights_build(const om_weights *source, const om_network *network, om_module **net);

#endif
