/* A stored classifier: everything that a model's files say. */
#ifndef OM_FORMATS_CLASSIFIER_H
#define OM_FORMATS_CLASSIFIER_H

#include "core/preprocessing.h"
#include "nn/resnet.h"

#include <ommat/model.h>

typedef struct om_classifier {
    om_module *net;
    char architecture[32];
    om_preprocessing preprocessing;
    int32_t classes;
    char **labels;      /* One for each class, in valid UTF-8. */
    char **wordnet_ids; /* Likewise, or NULL unless the classes are ImageNet's. */
    char *weights_file; /* NULL for random weights. */
    int64_t weights_bytes;
} om_classifier;

/* Reads a file, a folder or a hub id, then applies the options' labels, size, mean and std.
 * options has been through om_options_read. Messages name the file at fault. */
om_status om_classifier_load(const char *name, const om_model_options *options,
                             om_classifier *classifier);

/* A built-in architecture with random weights and ImageNet's usual preprocessing. */
om_status om_classifier_create(const char *architecture, uint64_t seed,
                               const om_model_options *options, om_classifier *classifier);

void om_classifier_free(om_classifier *classifier);

#endif
