/* A layer's weights: where each lies in the file, and its initializer in the graph. */
#ifndef OM_FORMATS_KERAS_WEIGHTS_H
#define OM_FORMATS_KERAS_WEIGHTS_H

#include "formats/keras/layer.h"

/* Gives each variable of every layer its path in the store. */
void om_keras_locate_weights(om_keras_translation *translation, om_keras_layer *model);

bool om_keras_has_weight(const om_keras_call *call, const char *role);

/* The variable, which has the shape stored in the file, with the same elements as shape. Its name
 * is "" if the layer does without it. A layer's calls all share one initializer. */
om_keras_value om_keras_weight(om_keras_call *call, const char *role, om_shape stored,
                               om_shape shape);
const char *om_keras_vector(om_keras_call *call, const char *role, int64_t length);

/* The same for elements that are stored as [window..., B, A], and wanted as [A, B, window...]. */
const char *om_keras_kernel(om_keras_call *call, const char *role, om_shape stored, om_shape shape);

/* For om_keras_variable. */
bool om_keras_uses_bias(const json_t *config);

#endif
