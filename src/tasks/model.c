/* A model's life: a stored classifier joined to the function that runs it. */
#include "tasks/model.h"

#include "core/error.h"
#include "core/memory.h"
#include "core/options.h"
#include "core/text.h"
#include "formats/classifier_writer.h"
#include "formats/int8/file.h"
#include "graph/context.h"
#include "runtime/function.h"

#include <stdio.h>

OM_ENDS_WITH(om_model_options, ignore_exif);

typedef struct text {
    char text[96];
} text;

/* Stored layers need not give as many logits at every size, and all who read them count on it. */
static om_status check_logits(const om_classifier *classifier, const om_value *images,
                              const om_value *logits) {
    om_shape wanted = OM_SHAPE(images->shape.dims[OM_N], classifier->classes);
    return om_shape_equal(&logits->shape, &wanted)
               ? OM_OK
               : OM_FAIL(OM_ERROR_ARGUMENT, "the images %s give the logits %s, not %s",
                         om_shape_format(&images->shape).text, om_shape_format(&logits->shape).text,
                         om_shape_format(&wanted).text);
}

om_value *om_model_forward(om_context *ctx, const om_model *model, om_value *images) {
    if (!model) {
        return om_context_raise(ctx, OM_ERROR_ARGUMENT, "om_model_forward: the model is NULL");
    }
    const om_classifier *classifier = &model->classifier;
    om_value *logits = classifier->net ? om_forward(ctx, classifier->net, images, OM_EVALUATE)
                                       : om_qnet_forward(ctx, &classifier->int8, images, NULL);
    return logits && om_context_accept(ctx, check_logits(classifier, images, logits),
                                       classifier->facts.name)
               ? logits
               : NULL;
}

static void trace_network(om_context *ctx, om_value *const *inputs, om_value **outputs,
                          void *user) {
    outputs[0] = om_model_forward(ctx, user, inputs[0]);
}

static text describe_resize(const om_preprocessing *recipe) {
    static const char *const verbs[] = {
        [OM_RESIZE_SQUASH] = "squash to",
        [OM_RESIZE_COVER] = "resize to cover",
        [OM_RESIZE_BORDER] = "resize and pad to",
    };
    text words;
    if (recipe->resize_mode == OM_RESIZE_SHORT_SIDE) {
        (void)snprintf(words.text, sizeof words.text, "resize the short side to %d",
                       recipe->resize_height);
    } else {
        (void)snprintf(words.text, sizeof words.text, "%s %dx%d", verbs[recipe->resize_mode],
                       recipe->resize_height, recipe->resize_width);
    }
    return words;
}

static text describe_channels(const float *values, int32_t channels) {
    text words;
    if (channels == 1) {
        (void)snprintf(words.text, sizeof words.text, "%g", values[0]);
    } else {
        (void)snprintf(words.text, sizeof words.text, "%g %g %g", values[0], values[1], values[2]);
    }
    return words;
}

static char *describe_preprocessing(const om_preprocessing *recipe) {
    static const char *const filters[] = {
        [OM_FILTER_NEAREST] = "nearest",   [OM_FILTER_LANCZOS] = "Lanczos",
        [OM_FILTER_BILINEAR] = "bilinear", [OM_FILTER_BICUBIC] = "bicubic",
        [OM_FILTER_BOX] = "box",           [OM_FILTER_HAMMING] = "Hamming",
    };
    return om_string_format("%s (%s), crop the centre %dx%d, divide by %g, mean %s, std %s",
                            describe_resize(recipe).text, filters[recipe->filter], recipe->height,
                            recipe->width, 1 / recipe->rescale,
                            describe_channels(recipe->mean, recipe->channels).text,
                            describe_channels(recipe->std, recipe->channels).text);
}

static om_status describe(om_model *model) {
    const om_classifier *classifier = &model->classifier;
    model->preprocessing_text = describe_preprocessing(&classifier->preprocessing);
    model->info = (om_model_info){
        .architecture = classifier->facts.name,
        .weights_file = classifier->weights_file,
        .preprocessing = model->preprocessing_text,
        .weights_bytes = classifier->weights_bytes,
        .parameters = classifier->net ? om_module_weight_count(classifier->net)
                                      : om_qnet_weight_count(&classifier->int8),
        .channels = classifier->preprocessing.channels,
        .height = classifier->preprocessing.height,
        .width = classifier->preprocessing.width,
        .classes = classifier->classes,
        .precision = om_qnet_has_int8(&classifier->int8) ? OM_PRECISION_INT8 : OM_PRECISION_F32,
    };
    return model->preprocessing_text ? OM_OK : OM_ERROR_MEMORY;
}

static om_status create_function(om_model *model, const om_device_options *device) {
    OM_TRY(om_function_create(trace_network, model, 1, 1, device, &model->function));
    model->function->keeps_images_apart = true;
    const om_device *opened = &model->function->device; /* Its name outlives the caller's. */
    model->device = *OM_DEVICE(.device = opened->name, .threads = opened->threads,
                               .precision = opened->precision);
    return OM_OK;
}

/* A seed asks for a built-in architecture. */
static om_status fill(om_model *model, const char *name, const uint64_t *seed,
                      const om_model_options *options) {
    /* The function comes first, so that a wrong device fails before any download. */
    OM_TRY(create_function(model, options->device));
    om_classifier classifier;
    OM_TRY(seed ? om_classifier_create(name, *seed, options, &classifier)
                : om_classifier_load(name, options, &classifier));
    model->classifier = classifier;
    if (classifier.net) {
        classifier.net->tree->lent = true;
    }
    model->apply_exif = !options->ignore_exif;
    if (!classifier.net && model->device.precision == OM_PRECISION_F32) {
        return OM_FAIL(OM_ERROR_UNSUPPORTED,
                       "%s is an int8 model, and f32 needs the one that it was made from", name);
    }
    if (classifier.net && model->device.precision == OM_PRECISION_INT8) {
        return OM_FAIL(OM_ERROR_UNSUPPORTED,
                       "%s is an f32 model, and int8 needs one that `ommat quantize` has made",
                       name);
    }
    return describe(model);
}

static om_status make(const char *name, const uint64_t *seed, const om_model_options *given,
                      om_model **result) {
    if (!result) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "the pointer that receives the model is NULL");
    }
    *result = NULL;
    if (!name) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "the model's name is NULL");
    }
    om_model_options options;
    OM_TRY(om_options_read(&options, sizeof options, given));
    om_model *model = om_alloc(1, sizeof *model);
    if (!model) {
        return OM_ERROR_MEMORY;
    }
    om_status status = fill(model, name, seed, &options);
    if (status == OM_OK) {
        *result = model;
    } else {
        om_model_destroy(model);
    }
    return status;
}

om_status om_model_load(const char *name, const om_model_options *options, om_model **model) {
    return make(name, NULL, options, model);
}

om_status om_model_create(const char *architecture, uint64_t seed, const om_model_options *options,
                          om_model **model) {
    return make(architecture, &seed, options, model);
}

static om_status fill_int8(om_model *model, const om_model *like, om_qnet *net) {
    om_classifier *classifier = &model->classifier;
    model->apply_exif = like->apply_exif;
    OM_TRY(create_function(model, &like->device));
    OM_TRY(om_classifier_of_int8(&like->classifier, net, classifier));
    return describe(model);
}

om_status om_model_of_int8(const om_model *like, om_qnet *net, om_model **model) {
    *model = om_alloc(1, sizeof **model);
    om_status status = *model ? fill_int8(*model, like, net) : OM_ERROR_MEMORY;
    if (status != OM_OK) {
        om_model_destroy(*model);
        *model = NULL;
    }
    return status;
}

om_status om_model_write_int8(om_model *model, const om_path *file) {
    om_classifier *classifier = &model->classifier;
    classifier->weights_file = om_string_copy(file->text);
    OM_TRY(classifier->weights_file ? om_int8_write(classifier, file, &classifier->weights_bytes)
                                    : OM_ERROR_MEMORY);
    model->info.weights_file = classifier->weights_file;
    model->info.weights_bytes = classifier->weights_bytes;
    return OM_OK;
}

om_status om_model_require_float(const om_model *model, const char *what) {
    const char *name =
        model->info.weights_file ? model->info.weights_file : model->info.architecture;
    return model->classifier.net ? OM_OK
                                 : OM_FAIL(OM_ERROR_UNSUPPORTED,
                                           "%.800s is an int8 model, which cannot be %s: use the "
                                           "float model that it was made from",
                                           name, what);
}

om_status om_model_save(const om_model *model, const char *folder) {
    if (!model || !folder || !*folder) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "om_model_save: the model or the folder is missing");
    }
    if (model->classifier.net) {
        return om_classifier_save(&model->classifier, folder);
    }
    om_path file;
    OM_TRY(om_int8_destination(folder, &file));
    return om_int8_write(&model->classifier, &file, NULL);
}

om_module *om_model_head(const om_model *model) {
    return om_module_child(model->classifier.net, model->classifier.facts.head);
}

om_status om_model_replace_head(om_model *model, int32_t classes, char **labels,
                                char **wordnet_ids) {
    om_tensor *old_head = om_tensor_retain(om_module_tensor(om_model_head(model), "weight"));
    om_status status = om_classifier_replace_head(&model->classifier, classes, labels, wordnet_ids);
    om_tensor_renew(old_head); /* So that the function drops the plans that hold it. */
    om_tensor_release(old_head);
    model->new_head |= status == OM_OK;
    model->info.classes = model->classifier.classes;
    model->info.parameters = om_module_weight_count(model->classifier.net);
    return status;
}

void om_model_destroy(om_model *model) {
    if (model) {
        om_function_destroy(model->function);
        om_classifier_free(&model->classifier);
        om_free(model->preprocessing_text);
        om_free(model);
    }
}

const om_model_info *om_model_describe(const om_model *model) {
    return model ? &model->info : NULL;
}

static bool has_class(const om_model *model, int32_t index) {
    return model && index >= 0 && index < model->classifier.classes;
}

const char *om_model_label(const om_model *model, int32_t index) {
    return has_class(model, index) ? model->classifier.labels[index] : NULL;
}

const char *om_model_wordnet_id(const om_model *model, int32_t index) {
    bool has_id = has_class(model, index) && model->classifier.wordnet_ids;
    return has_id ? model->classifier.wordnet_ids[index] : NULL;
}

om_module *om_model_module(om_model *model) {
    return model && om_model_require_float(model, "differentiated") == OM_OK ? model->classifier.net
                                                                             : NULL;
}

static om_status freeze_modules(om_module *net, const char *const *names) {
    for (; *names; names++) {
        OM_TRY(om_module_freeze(om_module_child(net, *names), "*", true));
    }
    return OM_OK;
}

om_status om_model_freeze(om_model *model, const char *part) {
    if (!model || !part || !*part) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "om_model_freeze: the model or the part is missing");
    }
    OM_TRY(om_model_require_float(model, "trained"));
    om_module *net = model->classifier.net;
    const om_network_facts *facts = &model->classifier.facts;
    if (strcmp(part, "backbone") == 0) {
        for (int i = 0; i < net->parameter_count; i++) {
            net->parameters[i]->trainable &=
                om_classifier_in_head(&model->classifier, net->parameters[i]->name);
        }
        return OM_OK;
    }
    if (strcmp(part, "stem") == 0) {
        return freeze_modules(net, OM_WORDS(facts->stem, facts->stem_norm));
    }
    om_status status = om_module_child(net, part) ? freeze_modules(net, OM_WORDS(part))
                                                  : om_module_freeze(net, part, true);
    return status == OM_OK ? OM_OK
                           : OM_FAIL(status,
                                     "no parameter matches %.200s; the parts are backbone, "
                                     "stem, %s and %s",
                                     part, facts->stages, facts->head);
}

om_function *om_model_function(om_model *model) {
    return model ? model->function : NULL;
}
