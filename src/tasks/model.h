/* The inside of a model. */
#ifndef OM_TASKS_MODEL_H
#define OM_TASKS_MODEL_H

#include "formats/classifier.h"

#include <ommat/model.h>

struct om_model {
    om_classifier classifier;
    om_function *function;
    om_device_options device; /* With its name and its threads filled in. */
    om_model_info info;
    char *preprocessing_text;
    bool apply_exif;
};

#endif
