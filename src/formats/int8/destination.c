/* Where an int8 model may be saved. */
#include "core/error.h"
#include "core/new_file.h"
#include "core/text.h"
#include "formats/file_names.h"
#include "formats/int8/file.h"
#include "formats/model_files.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

static om_status check_lengths(const char *path) {
    for (const char *name = path; *name; name += strspn(name, "/")) {
        size_t length = strcspn(name, "/");
        if (length > NAME_MAX) {
            return OM_FAIL(
                OM_ERROR_LIMIT,
                "cannot write %.60s...: a name in it has %zu bytes, past the limit of %d", path,
                length, NAME_MAX);
        }
        name += length;
    }
    return OM_OK;
}

static om_status spare_file(const char *path) {
    om_safetensors file;
    om_status status = om_safetensors_open(path, &file);
    bool int8 = status == OM_OK && om_is_int8_file(&file);
    om_safetensors_close(&file);
    if (int8 || status == OM_ERROR_MEMORY) {
        return status;
    }
    if (status != OM_OK) {
        return OM_FAIL(OM_ERROR_ARGUMENT,
                       "%.800s cannot be read as a model (%s), so it stays: delete it, or give "
                       "another file or folder",
                       path, om_last_error());
    }
    return OM_FAIL(OM_ERROR_ARGUMENT,
                   "%.800s is not an int8 model, so it stays: give another file or folder", path);
}

/* For a folder without the file. A config belongs to a float model, whose weights may be in
 * a form that we do not read. */
static om_status spare_folder(const char *folder) {
    om_model_files present;
    const om_path *other = &present.weights;
    if (om_model_files_locate(folder, NULL, &present) != OM_OK) {
        OM_TRY(om_path_join(&present.config, folder, OM_CONFIG_FILE));
        other = &present.config;
    }
    return om_path_exists(other)
               ? OM_FAIL(OM_ERROR_ARGUMENT,
                         "the folder '%.400s' belongs to another model, by its %.400s: give a new "
                         "folder, or a file name that ends in .safetensors or .onnx",
                         folder, om_base_name(other->text))
               : OM_OK;
}

/* Makes and removes a file where the first missing name would go. Permissions do not tell: they
 * let root write anywhere. */
static om_status check_writable(const om_path *file) {
    om_path trial = *file;
    struct stat found;
    for (char *slash = strrchr(trial.text, '/'); slash && slash != trial.text;
         slash = strrchr(trial.text, '/')) {
        *slash = '\0';
        if (lstat(trial.text, &found) == 0 || errno != ENOENT) {
            *slash = '/';
            break;
        }
    }
    om_new_file made;
    om_status status = om_new_file_open(trial.text, &made);
    if (status == OM_OK) {
        (void)om_new_file_finish(&made, OM_ERROR_CANCELLED);
    }
    return status;
}

om_status om_int8_destination(const char *path, const char *in_folder, om_path *file) {
    bool is_folder = om_is_folder(path);
    if (!*path) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "the name to save the model under is empty");
    }
    if (!is_folder && (om_ends_with(path, ".safetensors") || om_ends_with(path, ".onnx"))) {
        OM_TRY(om_path_format(file, "%s", path));
    } else if (!is_folder && om_has_model_suffix(path)) {
        return OM_FAIL(
            OM_ERROR_UNSUPPORTED,
            "%.800s: an int8 model is saved as a folder, or a .safetensors or .onnx file", path);
    } else {
        OM_TRY(om_path_join(file, path, in_folder));
    }
    OM_TRY(check_lengths(file->text));
    OM_TRY(om_path_exists(file) && !om_ends_with(file->text, ".onnx") ? spare_file(file->text)
                                                                      : OM_OK);
    OM_TRY(is_folder && !om_path_exists(file) ? spare_folder(path) : OM_OK);
    return check_writable(file);
}
