/* The inside of a model. */
#ifndef OM_TASKS_MODEL_H
#define OM_TASKS_MODEL_H

#include "tasks/imported.h"

#include <ommat/model.h>

struct om_model {
    om_classifier classifier; /* An imported model has as much of one as applies to it. */
    om_imported *imported;    /* Or NULL. */
    om_function *function;    /* As om_model_forward. */
    om_function *as_stored;   /* As om_model_apply, for an imported classifier; or NULL. */
    struct {
        om_port_info ports[2];
        om_shape shapes[2];
    } built_in;
    om_device_options device; /* With its name and its threads filled in. */
    om_model_info info;
    char *preprocessing_text;
    /* What a run that was refused or stopped leaves for the next: */
    uint64_t first_weights; /* Their fingerprint before it, or 0. */
    bool new_head;
    bool trained; /* By om_train, so its weights are not random. */
    bool apply_exif;
};

/* Their user is the model. */
om_trace_fn om_model_trace_logits, om_model_trace_as_stored;

om_status om_model_update_info(om_model *model);

/* Its file, or else its architecture. */
const char *om_model_name(const om_model *model);

/* Gives a new model its classifier, and any imported graph. */
typedef om_status om_model_source_fn(om_model *model, const om_model *like, void *source);

/* A new model on like's device. */
om_status om_model_like(const om_model *like, om_model_source_fn *fill_in, void *source,
                        om_model **model);

/* A new model with like's labels, preprocessing and device, which takes over net. */
om_status om_model_of_int8(const om_model *like, om_qnet *net, om_model **model);

/* Saves an int8 model, as ONNX if the name says so. This becomes its weights_file. */
om_status om_model_write_int8(om_model *model, const om_path *file);

/* Fails with "an int8 model cannot be `what`" if it is one. */
om_status om_model_require_float(const om_model *model, const char *what);

/* The same, and fails too if it is no classifier. */
om_status om_model_require_module(const om_model *model, const char *what);

/* Fails unless its input is one batch of images. */
om_status om_model_require_images(const om_model *model);

/* The last layer. */
om_module *om_model_head(const om_model *model);

/* om_classifier_replace_head, for a model. */
om_status om_model_replace_head(om_model *model, int32_t classes, char **labels,
                                char **wordnet_ids);

#endif
