/* A stored classifier: everything that a model's files say. */
#ifndef OM_FORMATS_CLASSIFIER_H
#define OM_FORMATS_CLASSIFIER_H

#include "core/preprocessing.h"
#include "formats/int8/qnet.h"
#include "formats/json.h"
#include "nn/network.h"

#include <ommat/model.h>

/* The metadata that marks a training run's checkpoint, and gives its format's version. */
#define OM_CHECKPOINT_KEY "ommat_checkpoint"

typedef struct om_classifier {
    om_module *net; /* NULL if it is int8. Its facts are then only its name and input channels. */
    om_network network;
    om_qnet int8;
    om_network_facts facts;
    om_preprocessing preprocessing;
    double crop_fraction;
    int32_t classes;
    char **labels;      /* One for each class, in valid UTF-8. */
    char **wordnet_ids; /* Likewise, or NULL unless every class has one. */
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

/* Names its classes from a file, or else from a config. Either may be NULL. */
om_status om_classifier_read_labels(const json_t *config, const char *config_name,
                                    const char *labels_file, om_classifier *classifier);

/* An int8 classifier with another's name, labels and preprocessing. It takes over net. The caller
 * frees it, even on failure. */
om_status om_classifier_of_int8(const om_classifier *like, om_qnet *net, om_classifier *classifier);

bool om_classifier_in_head(const om_classifier *classifier, const char *parameter);

/* Puts a dense layer of zeros in place of the last one, and takes over the names of its classes,
 * even on failure. The other layers keep their tensors, in a new tree. */
om_status om_classifier_replace_head(om_classifier *classifier, int32_t classes, char **labels,
                                     char **wordnet_ids);

void om_classifier_free(om_classifier *classifier);

#endif
