/* What a model says of itself. */
#include "core/memory.h"
#include "tasks/model.h"

#include <stdio.h>

typedef struct text {
    char text[96];
} text;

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

static void describe_built_in_ports(om_model *model) {
    const om_model_info *info = &model->info;
    om_shape *shapes = model->built_in.shapes;
    shapes[0] = OM_SHAPE(-1, info->channels, info->height, info->width);
    shapes[1] = OM_SHAPE(-1, info->classes);
    for (int i = 0; i < 2; i++) {
        model->built_in.ports[i] =
            (om_port_info){i ? "logits" : "images", "f32", shapes[i].dims, shapes[i].rank, OM_F32};
    }
}

om_status om_model_update_info(om_model *model) {
    const om_classifier *classifier = &model->classifier;
    const om_preprocessing *recipe = &classifier->preprocessing;
    const om_imported *imported = model->imported;
    if (recipe->channels && !model->preprocessing_text) {
        model->preprocessing_text = describe_preprocessing(recipe);
        OM_TRY(model->preprocessing_text ? OM_OK : OM_ERROR_MEMORY);
    }
    bool int8 = imported ? imported->is_quantized : om_qnet_has_int8(&classifier->int8);
    model->info = (om_model_info){
        .architecture = classifier->facts.name,
        .weights_file = classifier->weights_file,
        .preprocessing = model->preprocessing_text,
        .weights_bytes = classifier->weights_bytes,
        .parameters = imported          ? imported->parameters
                      : classifier->net ? om_module_weight_count(classifier->net)
                                        : om_qnet_weight_count(&classifier->int8),
        .channels = recipe->channels,
        .height = recipe->height,
        .width = recipe->width,
        .classes = classifier->classes,
        .precision = int8 ? OM_PRECISION_INT8 : OM_PRECISION_F32,
        .input_count = imported ? imported->input_count : 1,
        .output_count = imported ? imported->output_count : 1,
        .imported = imported != NULL,
        .needs_contents = imported && imported->needs_contents,
    };
    describe_built_in_ports(model);
    return OM_OK;
}

static const om_port_info *ports_of(const om_model *model) {
    return model->imported ? model->imported->ports : model->built_in.ports;
}

const om_port_info *om_model_input(const om_model *model, int32_t index) {
    return model && index >= 0 && index < model->info.input_count ? ports_of(model) + index : NULL;
}

const om_port_info *om_model_output(const om_model *model, int32_t index) {
    return model && index >= 0 && index < model->info.output_count
               ? ports_of(model) + model->info.input_count + index
               : NULL;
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

const char *om_model_name(const om_model *model) {
    return model->info.weights_file ? model->info.weights_file : model->info.architecture;
}

om_status om_model_check_classifier(const om_model *model) {
    if (!model) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "the model is NULL");
    }
    return model->info.classes
               ? OM_OK
               : OM_FAIL(OM_ERROR_UNSUPPORTED,
                         "%.400s is not an image classifier: %s; `ommat run` takes any model",
                         om_model_name(model), model->imported->no_classifier);
}

om_status om_model_require_images(const om_model *model) {
    return model->info.channels ? OM_OK
                                : OM_FAIL(OM_ERROR_UNSUPPORTED, "%.400s has no preprocessing: %s",
                                          om_model_name(model), model->imported->no_classifier);
}

om_status om_model_require_float(const om_model *model, const char *what) {
    bool is_float =
        model->imported ? !model->imported->is_quantized : model->classifier.net != NULL;
    return is_float ? OM_OK
                    : OM_FAIL(OM_ERROR_UNSUPPORTED,
                              "%.800s is an int8 model, which cannot be %s: use the float model "
                              "that it was made from",
                              om_model_name(model), what);
}

om_status om_model_require_module(const om_model *model, const char *what) {
    OM_TRY(om_model_check_classifier(model));
    return om_model_require_float(model, what);
}
