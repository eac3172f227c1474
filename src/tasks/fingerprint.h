/* What a run starts from, to compare with a checkpoint or with other ranks. */
#ifndef OM_TASKS_FINGERPRINT_H
#define OM_TASKS_FINGERPRINT_H

#include "data/dataset.h"
#include "tasks/model.h"

#include <jansson.h>

/* Under this key, a data set has a string of short hashes, one for each image that was read. */
#define OM_IMAGE_HASHES_KEY "image_hashes"
enum { OM_IMAGE_HASH_DIGITS = 4 };

/* A hash of the module's tensors. */
uint64_t om_weights_fingerprint(const om_module *net);

/* A new object. Checkpoints hold it, so it may gain keys, but none changes its meaning. weights
 * is their hash or 0, and validation may be NULL. */
om_status om_inputs_fingerprint(const om_model *model, uint64_t weights, om_dataset *training,
                                om_dataset *validation, json_t **inputs);

#endif
