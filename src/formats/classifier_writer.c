#include "formats/classifier_writer.h"

#include "core/new_file.h"
#include "core/text.h"
#include "formats/config_writer.h"
#include "formats/file_names.h"
#include "formats/safetensors_writer.h"
#include "formats/tensor_names.h"

#include <errno.h>
#include <unistd.h>

/* zero stands for each batch norm's count of batches, which PyTorch's loaders look for. */
static om_status list_weights(const om_module *net, bool for_transformers, const om_tensor *zero,
                              om_tensor_list *list) {
    const om_naming naming = {.transformers = for_transformers};
    for (int i = 0; i < net->parameter_count; i++) {
        om_tensor_name name = om_stored_name(&naming, net->parameters[i]->name);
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

/* In the order in which they get their names. */
enum { CONFIG, PREPROCESSOR, WEIGHTS, FILES };

static om_status put_on_disk(const om_module *net, const om_configs *configs, int which,
                             const om_path *path, om_new_file *file) {
    OM_TRY(om_path_make_parents(path));
    OM_TRY(om_new_file_open(path->text, file));
    FILE *stream = file->stream;
    OM_TRY(which == WEIGHTS
               ? write_weights(net, configs->for_transformers, stream)
               : om_json_write(which == CONFIG ? configs->config : configs->preprocessor, stream));
    return ferror(stream) || fflush(stream) != 0 || fsync(fileno(stream)) != 0
               ? OM_FAIL(OM_ERROR_IO, "cannot write %s: %m", path->text)
               : OM_OK;
}

static om_status remove_old(const om_path *path) {
    return unlink(path->text) == 0 || errno == ENOENT
               ? OM_OK
               : OM_FAIL(OM_ERROR_IO, "cannot remove %s: %m", path->text);
}

/* Nothing is replaced until all is on the disk, so a full one spares an earlier model. Then the old
 * weights go first and the new ones come last, so that none ever lie beside another's labels. */
static om_status write_files(const om_module *net, const om_configs *configs, const char *folder) {
    static const char *const names[] = {OM_CONFIG_FILE, OM_PREPROCESSOR_FILE, OM_WEIGHTS_FILE};
    om_path paths[FILES];
    om_new_file files[FILES] = {0};
    om_status status = OM_OK;
    for (int i = 0; status == OM_OK && i < FILES; i++) {
        status = om_path_format(&paths[i], "%s/%s", folder, names[i]);
        if (status == OM_OK && (i != PREPROCESSOR || configs->preprocessor)) {
            status = put_on_disk(net, configs, i, &paths[i], &files[i]);
        }
    }
    for (int i = FILES - 1; status == OM_OK && i >= 0; i--) {
        status = remove_old(&paths[i]);
    }
    for (int i = 0; i < FILES; i++) {
        status = files[i].stream ? om_new_file_finish(&files[i], status) : status;
    }
    return status;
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
