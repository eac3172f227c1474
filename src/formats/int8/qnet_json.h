/* A list of layers to and from JSON. Their tensors are stored beside it. */
#ifndef OM_FORMATS_INT8_QNET_JSON_H
#define OM_FORMATS_INT8_QNET_JSON_H

#include "formats/int8/qnet.h"

#include <jansson.h>

/* Fills in all but the tensors. The caller frees net, even on failure. */
om_status om_qnet_from_json(const json_t *list, om_qnet *net);

/* NULL when memory runs out. */
json_t *om_qnet_to_json(const om_qnet *net);

#endif
