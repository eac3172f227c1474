/* The inside of a model. */
#ifndef OM_TASKS_MODEL_H
#define OM_TASKS_MODEL_H

#include "core/path.h"
#include "formats/classifier.h"

#include <ommat/model.h>

struct om_model {
    om_classifier classifier;
    om_function *function;
    om_device_options device; /* With its name and its threads filled in. */
    om_model_info info;
    char *preprocessing_text;
    /* What a run that was refused or stopped leaves for the next: */
    uint64_t first_weights; /* Their fingerprint before it, or 0. */
    bool new_head;
    bool trained; /* By om_train, so its weights are not random. */
    bool apply_exif;
};

/* A new model with like's labels, preprocessing and device, which takes over net. */
om_status om_model_of_int8(const om_model *like, om_qnet *net, om_model **model);

/* Saves such a model, whose weights_file this becomes. */
om_status om_model_write_int8(om_model *model, const om_path *file);

/* Fails with "an int8 model cannot be `what`" if it is one. */
om_status om_model_require_float(const om_model *model, const char *what);

/* The last layer. */
om_module *om_model_head(const om_model *model);

/* om_classifier_replace_head, for a model. */
om_status om_model_replace_head(om_model *model, int32_t classes, char **labels,
                                char **wordnet_ids);

#endif
