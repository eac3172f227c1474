#include "core/memory.h"
#include "core/new_file.h"
#include "core/text.h"
#include "formats/config_writer.h"
#include "formats/hub/hub.h"
#include "formats/int8/file.h"
#include "formats/int8/qnet_json.h"
#include "formats/model_files.h"
#include "formats/recipe_writer.h"
#include "formats/safetensors_writer.h"

#include <errno.h>
#include <unistd.h>

static om_status spare_other_model(const om_path *path) {
    om_safetensors file;
    om_status status = om_safetensors_open(path->text, &file);
    bool int8 = status == OM_OK && om_is_int8_file(&file);
    om_safetensors_close(&file);
    if (int8 || status == OM_ERROR_MEMORY) {
        return status;
    }
    return OM_FAIL(OM_ERROR_ARGUMENT,
                   "%.800s is not an int8 model, so it stays: give another file or folder",
                   path->text);
}

/* A config belongs to a float model, whose weights may be in a form that we do not read. */
static om_status spare_folder(const char *folder) {
    om_model_files present;
    if (om_model_files_locate(folder, NULL, &present) == OM_OK) {
        return spare_other_model(&present.weights);
    }
    OM_TRY(om_path_join(&present.config, folder, OM_CONFIG_FILE));
    return om_path_exists(&present.config) ? spare_other_model(&present.config) : OM_OK;
}

/* Asks the nearest folder above file that exists. */
static om_status check_writable(const om_path *file) {
    om_path above = *file;
    int result = 0;
    do {
        char *slash = strrchr(above.text, '/');
        int length = slash ? (int)(slash - above.text) : 0;
        om_path inside;
        OM_TRY(om_path_format(&inside, "%.*s%s.", length, above.text, slash ? "/" : ""));
        result = access(inside.text, W_OK | X_OK);
        above.text[length] = '\0';
    } while (result != 0 && errno == ENOENT && strcmp(above.text, "") != 0);
    return result == 0 || errno == ENOENT ? OM_OK : om_cannot_write(file->text);
}

om_status om_int8_destination(const char *path, om_path *file) {
    bool is_folder = om_is_folder(path);
    if (!*path) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "the name to save the model under is empty");
    }
    if (!is_folder && om_ends_with(path, ".safetensors")) {
        OM_TRY(om_path_format(file, "%s", path));
    } else if (!is_folder && om_has_model_suffix(path)) {
        return OM_FAIL(OM_ERROR_UNSUPPORTED,
                       "%.800s: an int8 model is saved as a folder or a .safetensors file", path);
    } else {
        OM_TRY(om_path_join(file, path, OM_WEIGHTS_FILE));
    }
    OM_TRY(is_folder ? spare_folder(path) : OM_OK);
    OM_TRY(om_path_exists(file) ? spare_other_model(file) : OM_OK);
    return check_writable(file);
}

static om_status config_text(const om_classifier *classifier, json_t *config, char **text) {
    OM_TRY(om_json_made(config));
    OM_TRY(om_json_set(config, "layers", om_qnet_to_json(&classifier->int8)));
    OM_TRY(om_recipe_write_timm(&(om_recipe){classifier->preprocessing, classifier->crop_fraction},
                                &classifier->facts, config));
    OM_TRY(om_config_add_listed_names(classifier, config));
    OM_TRY(om_json_text(config, JSON_COMPACT, text));
    return strlen(*text) <= OM_MAX_TEXT_BYTES
               ? OM_OK
               : OM_FAIL(OM_ERROR_LIMIT, "the labels and layers are past the limit of 16 MiB");
}

static om_status make_metadata(const om_classifier *classifier, json_t **metadata) {
    json_t *config = json_pack("{ss}", "architecture", classifier->facts.name);
    char *text = NULL;
    om_status status = config_text(classifier, config, &text);
    if (status == OM_OK) {
        *metadata = json_pack("{ss ss}", OM_INT8_KEY, OM_INT8_VERSION, OM_INT8_CONFIG_KEY, text);
        status = om_json_made(*metadata);
    }
    om_free(text);
    json_decref(config);
    return status;
}

static om_status list_tensor(om_tensor_list *list, int32_t layer, const char *part,
                             const om_tensor *tensor) {
    return tensor ? om_tensor_list_add(list, "", om_int8_tensor_name(layer, part).text, tensor)
                  : OM_OK;
}

static om_status write_contents(const om_qnet *net, json_t *metadata, om_tensor_list *list,
                                FILE *stream) {
    for (int32_t i = 0; i < net->count; i++) {
        OM_TRY(list_tensor(list, i, "weight", net->layers[i].weight));
        OM_TRY(list_tensor(list, i, "weight_scale", net->layers[i].weight_scale));
        OM_TRY(list_tensor(list, i, "bias", net->layers[i].bias));
    }
    return om_safetensors_write(list, metadata, stream);
}

om_status om_int8_write(const om_classifier *classifier, const om_path *file, int64_t *bytes) {
    om_new_file out;
    OM_TRY(om_path_make_parents(file));
    OM_TRY(om_new_file_open(file->text, &out));
    json_t *metadata = NULL;
    om_tensor_list list = {0};
    om_status status = make_metadata(classifier, &metadata);
    if (status == OM_OK) {
        status = write_contents(&classifier->int8, metadata, &list, out.stream);
    }
    if (bytes) {
        *bytes = ftell(out.stream);
    }
    om_tensor_list_free(&list);
    json_decref(metadata);
    return om_new_file_finish(&out, status);
}
