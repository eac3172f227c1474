#include "formats/classifier_writer.h"

#include "core/new_file.h"
#include "core/text.h"
#include "formats/config_writer.h"
#include "formats/hub/hub.h"
#include "formats/resnet_names.h"
#include "formats/safetensors_writer.h"

#include <errno.h>
#include <unistd.h>

/* zero stands for each batch norm's count of batches, which PyTorch's loaders look for. */
static om_status list_weights(const om_module *net, bool for_transformers, const om_tensor *zero,
                              om_tensor_list *list) {
    const om_resnet_naming naming = {.transformers = for_transformers};
    for (int i = 0; i < net->parameter_count; i++) {
        om_tensor_name name = om_resnet_stored_name(&naming, net->parameters[i]->name);
        OM_TRY(om_tensor_list_add(list, "", name.text, net->parameters[i]->tensor));
        if (om_ends_with(name.text, ".running_var")) {
            *strrchr(name.text, '.') = '\0';
            OM_TRY(om_tensor_list_add(list, name.text, ".num_batches_tracked", zero));
        }
    }
    return OM_OK;
}

static om_status write_weights(const om_module *net, bool for_transformers, FILE *stream) {
    om_tensor_list list = {0};
    om_tensor *zero = NULL;
    json_t *metadata = json_pack("{ss}", "format", "pt");
    om_status status = om_json_made(metadata);
    if (status == OM_OK) {
        status = om_tensor_new_typed(&(om_shape){0}, OM_I64, OM_NCHW, &zero);
    }
    if (status == OM_OK) {
        status = list_weights(net, for_transformers, zero, &list);
    }
    if (status == OM_OK) {
        status = om_safetensors_write(&list, metadata, stream);
    }
    json_decref(metadata);
    om_tensor_list_free(&list);
    om_tensor_release(zero);
    return status;
}

/* Without a config, an earlier model's must go. */
static om_status replace_config(const char *folder, const char *name, const json_t *config) {
    om_path path;
    OM_TRY(om_path_format(&path, "%s/%s", folder, name));
    if (config) {
        return om_json_write(config, path.text);
    }
    return unlink(path.text) == 0 || errno == ENOENT
               ? OM_OK
               : OM_FAIL(OM_ERROR_IO, "cannot remove %s: %m", path.text);
}

/* The weights are written first and named last. So a full disk spares an earlier model, and new
 * weights never lie beside old labels. */
static om_status write_files(const om_module *net, const om_configs *configs, const char *folder) {
    om_path path;
    om_new_file weights;
    OM_TRY(om_path_format(&path, "%s/" OM_WEIGHTS_FILE, folder));
    OM_TRY(om_path_make_parents(&path));
    OM_TRY(om_new_file_open(path.text, &weights));
    om_status status = write_weights(net, configs->for_transformers, weights.stream);
    if (status == OM_OK && (ferror(weights.stream) || fflush(weights.stream) != 0)) {
        status = OM_FAIL(OM_ERROR_IO, "cannot write %s: %m", path.text);
    }
    if (status == OM_OK) {
        status = replace_config(folder, OM_CONFIG_FILE, configs->config);
    }
    if (status == OM_OK) {
        status = replace_config(folder, OM_PREPROCESSOR_FILE, configs->preprocessor);
    }
    return om_new_file_finish(&weights, status);
}

om_status om_classifier_save(const om_classifier *classifier, const char *folder) {
    om_configs configs = {0};
    om_status status = om_configs_make(classifier, &configs);
    if (status == OM_OK) {
        status = write_files(classifier->net, &configs, folder);
    }
    json_decref(configs.config);
    json_decref(configs.preprocessor);
    return status;
}
