#include "formats/classifier.h"

#include "core/error.h"
#include "core/memory.h"
#include "core/text.h"
#include "formats/int8/file.h"
#include "formats/labels.h"
#include "formats/model_files.h"
#include "formats/recipe.h"
#include "formats/stored_network.h"

#include <stdio.h>
#include <sys/stat.h>

/* A model's files, open. */
typedef struct stored_model {
    om_model_files paths;
    om_safetensors weights;
    json_t *config, *preprocessor; /* NULL if absent. */
} stored_model;

/* Passes on the status of parsing one of the model's files. */
static om_status blame_file(om_status status, const om_path *file, const om_model_files *paths) {
    if ((status == OM_ERROR_FORMAT || status == OM_ERROR_LIMIT) && paths->hub_ref.text[0]) {
        om_set_error("%s; to repair the cache, delete %s and try again", om_last_error(),
                     paths->hub_ref.text);
    }
    return om_blame(status, file->text);
}

/* A dangling link is a damaged model, not an absent config. */
static om_status read_optional_json(const om_path *path, const om_model_files *paths,
                                    json_t **object) {
    struct stat entry;
    return lstat(path->text, &entry) == 0
               ? blame_file(om_json_read(path->text, object), path, paths)
               : OM_OK;
}

static om_status open_model(const char *name, const om_model_options *options,
                            stored_model *model) {
    const om_model_files *paths = &model->paths;
    OM_TRY(om_model_files_locate(name, options, &model->paths));
    OM_TRY(blame_file(om_safetensors_open(paths->weights.text, &model->weights), &paths->weights,
                      paths));
    if (json_object_get(model->weights.metadata, OM_CHECKPOINT_KEY)) {
        return OM_FAIL(OM_ERROR_FORMAT,
                       "%s is a checkpoint, not a model: a run writes its model as it ends, so "
                       "finish it (--resume)",
                       paths->weights.text);
    }
    if (om_is_int8_file(&model->weights)) {
        model->paths.config = paths->weights;
        return om_blame(om_int8_read_config(&model->weights, &model->config), paths->weights.text);
    }
    OM_TRY(read_optional_json(&paths->config, paths, &model->config));
    OM_TRY(om_blame(om_config_check_supported(model->config), paths->config.text));
    return om_config_is_timm(model->config)
               ? OM_OK
               : read_optional_json(&paths->preprocessor, paths, &model->preprocessor);
}

static om_status read_recipe(const stored_model *model, om_recipe *recipe) {
    if (model->preprocessor) {
        OM_TRY(om_blame(om_recipe_read_transformers(model->preprocessor, recipe),
                        model->paths.preprocessor.text));
    } else if (om_config_is_timm(model->config) || om_json_get(model->config, "pretrained_cfg")) {
        OM_TRY(om_blame(om_recipe_read_timm(model->config, recipe), model->paths.config.text));
    }
    return om_blame(om_recipe_read_rounding(model->config, recipe), model->paths.config.text);
}

om_status om_classifier_read_labels(const json_t *config, const char *config_name,
                                    const char *labels_file, om_classifier *classifier) {
    int32_t count = classifier->classes;
    char **labels = om_alloc((size_t)count, sizeof *labels);
    if (!labels) {
        return OM_ERROR_MEMORY;
    }
    classifier->labels = labels;
    if (labels_file) {
        OM_TRY(om_blame(om_labels_from_file(labels_file, count, labels), labels_file));
    } else if (config) {
        OM_TRY(om_blame(om_labels_from_config(config, count, labels), config_name));
    }
    OM_TRY(om_labels_complete(count, labels));
    return om_labels_wordnet_ids(labels_file ? NULL : config, count, labels,
                                 &classifier->wordnet_ids);
}

/* Fills in all that surrounds the network. model is NULL for random weights. */
static om_status describe(const stored_model *model, const om_model_options *options,
                          om_classifier *classifier) {
    if (!classifier->int8.layers) {
        classifier->facts = om_network_describe(&classifier->network);
        classifier->classes = om_network_classes(&classifier->network);
    }
    const om_network_facts *network = &classifier->facts;
    om_recipe recipe = om_recipe_default(network->input_channels);
    if (model) {
        OM_TRY(read_recipe(model, &recipe));
    } else if (network->small_side) {
        recipe.crop_fraction = 1;
        OM_TRY(om_recipe_resize(&recipe, network->small_side, network->small_side));
    }
    OM_TRY(om_recipe_override(options, &recipe));
    classifier->preprocessing = recipe.steps;
    classifier->crop_fraction = recipe.crop_fraction;
    return om_classifier_read_labels(model ? model->config : NULL,
                                     model ? model->paths.config.text : NULL, options->labels_file,
                                     classifier);
}

static om_status build(const stored_model *model, const om_model_options *options,
                       om_classifier *classifier) {
    const char *weights_file = model->paths.weights.text;
    OM_TRY(om_is_int8_file(&model->weights)
               ? om_blame(om_int8_read_network(&model->weights, model->config, classifier),
                          weights_file)
               : om_network_read(&model->weights, model->config, &model->paths,
                                 &classifier->network, &classifier->net));
    OM_TRY(describe(model, options, classifier));
    classifier->weights_bytes = (int64_t)model->weights.mapping->size;
    classifier->weights_file = om_string_copy(weights_file);
    return classifier->weights_file ? OM_OK : OM_ERROR_MEMORY;
}

om_status om_classifier_load(const char *name, const om_model_options *options,
                             om_classifier *classifier) {
    *classifier = (om_classifier){0};
    stored_model model = {0};
    om_status status = open_model(name, options, &model);
    if (status == OM_OK) {
        status = build(&model, options, classifier);
    }
    json_decref(model.preprocessor);
    json_decref(model.config);
    om_safetensors_close(&model.weights);
    if (status != OM_OK) {
        om_classifier_free(classifier);
    }
    return status;
}

om_status om_classifier_create(const char *architecture, uint64_t seed,
                               const om_model_options *options, om_classifier *classifier) {
    *classifier = (om_classifier){0};
    OM_TRY(om_network_named(architecture, &classifier->network));
    om_status status = describe(NULL, options, classifier);
    if (status == OM_OK) {
        status = om_network_create(&classifier->network, &(om_parameter_source){.seed = seed},
                                   &classifier->net);
    }
    if (status != OM_OK) {
        om_classifier_free(classifier);
    }
    return status;
}

om_status om_classifier_of_int8(const om_classifier *like, om_qnet *net,
                                om_classifier *classifier) {
    *classifier = (om_classifier){.int8 = *net,
                                  .facts.input_channels = like->facts.input_channels,
                                  .preprocessing = like->preprocessing,
                                  .crop_fraction = like->crop_fraction,
                                  .classes = like->classes};
    *net = (om_qnet){0};
    memcpy(classifier->facts.name, like->facts.name, sizeof like->facts.name);
    OM_TRY(om_labels_copy(like->classes, like->labels, &classifier->labels));
    return like->wordnet_ids
               ? om_labels_copy(like->classes, like->wordnet_ids, &classifier->wordnet_ids)
               : OM_OK;
}

bool om_classifier_in_head(const om_classifier *classifier, const char *parameter) {
    return om_starts_with(parameter, classifier->facts.head);
}

static om_status share_backbone(const char *name, const om_shape *shape, om_tensor **tensor,
                                void *user) {
    const om_classifier *old = user;
    if (om_classifier_in_head(old, name)) {
        return om_tensor_new(shape, OM_NCHW, tensor);
    }
    *tensor = om_tensor_retain(om_module_tensor(old->net, name));
    return OM_OK;
}

static void free_net_and_labels(om_classifier *classifier) {
    if (classifier->net) {
        classifier->net->tree->lent = false;
    }
    om_module_destroy(classifier->net);
    om_labels_free(classifier->classes, classifier->labels);
    om_labels_free(classifier->classes, classifier->wordnet_ids);
}

om_status om_classifier_replace_head(om_classifier *classifier, int32_t classes, char **labels,
                                     char **wordnet_ids) {
    om_classifier next = *classifier;
    next.classes = classes;
    om_network_set_classes(&next.network, classes);
    next.labels = labels;
    next.wordnet_ids = wordnet_ids;
    om_parameter_source source = {.supply = share_backbone, .user = classifier};
    om_status status = om_network_create(&next.network, &source, &next.net);
    if (status != OM_OK) {
        free_net_and_labels(&next);
        return status;
    }
    for (int i = 0; i < next.net->parameter_count; i++) {
        next.net->parameters[i]->trainable = classifier->net->parameters[i]->trainable;
    }
    next.net->tree->lent = classifier->net->tree->lent;
    free_net_and_labels(classifier);
    *classifier = next;
    return OM_OK;
}

void om_classifier_free(om_classifier *classifier) {
    free_net_and_labels(classifier);
    om_qnet_free(&classifier->int8);
    om_free(classifier->weights_file);
    *classifier = (om_classifier){0};
}
