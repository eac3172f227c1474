/* Reads a config into a tree of layers. */
#ifndef OM_FORMATS_KERAS_SURVEY_H
#define OM_FORMATS_KERAS_SURVEY_H

#include "formats/keras/layer.h"

/* The model; or NULL, with one message that lists every class and setting that is not supported. */
om_keras_layer *om_keras_survey(om_keras_translation *translation);

/* The kind of the layer or op that this entry of a config describes, or NULL. */
const om_keras_kind *om_keras_kind_of(const json_t *entry);

#endif
