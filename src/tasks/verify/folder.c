#include "tasks/verify/folder.h"

#include "core/arithmetic.h"
#include "core/error.h"
#include "core/path.h"
#include "formats/onnx/elements.h"
#include "tasks/model.h"
#include "tasks/verify/diagnose.h"

#include <dirent.h>
#include <fnmatch.h>
#include <stdlib.h>

static int is_data_set(const struct dirent *entry) {
    return fnmatch("test_data_set_+([0-9])", entry->d_name, FNM_EXTMATCH) == 0;
}

static void free_entries(struct dirent **entries, int count) {
    for (int i = 0; i < count; i++) {
        free(entries[i]);
    }
    free(entries);
}

bool om_is_case_folder(const char *folder) {
    struct dirent **sets = NULL;
    int count = scandir(folder, &sets, is_data_set, NULL);
    free_entries(sets, count);
    return count > 0;
}

static bool find_model(const char *folder, om_path *path) {
    static const char *const names[] = {"model.onnx", "model.keras", "model.h5"};
    for (size_t i = 0; i < OM_COUNT(names); i++) {
        if (om_path_join(path, folder, names[i]) == OM_OK && om_path_exists(path)) {
            return true;
        }
    }
    return false;
}

bool om_has_case_model(const char *folder) {
    return find_model(folder, &(om_path){0});
}

om_status om_load_case_model(const char *folder, const om_device_options *device,
                             om_model **model) {
    om_path path;
    return find_model(folder, &path)
               ? om_model_load(path.text, OM_MODEL(.device = device), model)
               : OM_FAIL(OM_ERROR_IO, "%s has no model.onnx, model.keras or model.h5", folder);
}

typedef struct data_set {
    const char *name;
    int input_count, output_count;
    om_tensor **inputs, **expected, **got;
} data_set;

static om_status locate(const om_trial *trial, const data_set *set, const char *kind, int index,
                        om_path *path) {
    return om_path_format(path, "%s/%s/%s_%d.pb", trial->which->source, set->name, kind, index);
}

static om_status read_tensors(const om_trial *trial, const om_model *model, const data_set *set,
                              bool are_inputs) {
    const char *kind = are_inputs ? "input" : "output";
    int count = are_inputs ? set->input_count : set->output_count;
    om_tensor **tensors = are_inputs ? set->inputs : set->expected;
    om_path path;
    for (int i = 0; i < count; i++) {
        OM_TRY(locate(trial, set, kind, i, &path));
        const om_port_info *port = (are_inputs ? om_model_input : om_model_output)(model, i);
        bool is_bf16 = strcmp(port->type, "bf16") == 0;
        OM_TRY(om_blame(om_onnx_read_tensor(path.text, is_bf16, &tensors[i]), path.text));
    }
    OM_TRY(locate(trial, set, kind, count, &path)); /* A file too many would go unchecked. */
    return om_path_exists(&path) ? OM_FAIL(OM_ERROR_FORMAT, "%s: the model has only %d %s%s",
                                           path.text, count, kind, count == 1 ? "" : "s")
                                 : OM_OK;
}

/* Such an output is computed in f32, but the expected one was rounded. */
static om_tolerance tolerance_of(const om_trial *trial, const om_port_info *port) {
    om_precision precision = trial->device.precision;
    if (strcmp(port->type, "bf16") == 0) {
        precision = OM_PRECISION_BF16;
    } else if (strcmp(port->type, "f16") == 0 && precision != OM_PRECISION_BF16) {
        precision = OM_PRECISION_F16;
    }
    return om_tolerance_of(precision, &trial->options);
}

static om_status find_cause(const om_trial *trial, om_model *model, const data_set *set) {
    om_function *function = om_model_compiled_part(model);
    if (!function) {
        return OM_OK;
    }
    om_verify_result *result = trial->result;
    om_verify_result found = {.size = result->size};
    om_trial against_reference = *trial;
    against_reference.result = &found;
    OM_TRY(om_check_function(&against_reference, function, set->inputs, (om_checks){0}));
    if (!om_trial_has_failed(&against_reference)) {
        OM_SAY(found.cause, "the reference device agrees with this one, so the cause is in the "
                            "import, in an op that runs on the host, or in the expected data");
    }
    OM_SAY(found.message, "%s", result->message);
    *result = found;
    return OM_OK;
}

static om_status compare_set(const om_trial *trial, om_model *model, const data_set *set) {
    OM_TRY(read_tensors(trial, model, set, true));
    OM_TRY(read_tensors(trial, model, set, false));
    /* Some of ONNX's own cases have inputs of other sizes than their models declare. */
    OM_TRY(model->imported && !om_model_describe(model)->classes
               ? om_imported_run(model->imported, set->inputs, set->got)
               : om_model_run(model, set->input_count, set->inputs, set->output_count, set->got));
    for (int i = 0; i < set->output_count; i++) {
        const om_port_info *port = om_model_output(model, i);
        om_difference difference =
            om_difference_of(set->expected[i], set->got[i], tolerance_of(trial, port));
        if (difference.fails) {
            OM_SAY(trial->result->message, "%s, output %d (%.256s): %s", set->name, i, port->name,
                   difference.text);
            return find_cause(trial, model, set);
        }
    }
    return OM_OK;
}

static om_status check_set(const om_trial *trial, om_model *model, const char *name) {
    const om_model_info *info = om_model_describe(model);
    data_set set = {name,
                    info->input_count,
                    info->output_count,
                    om_trial_tensors_new(info->input_count),
                    om_trial_tensors_new(info->output_count),
                    om_trial_tensors_new(info->output_count)};
    om_status status =
        set.inputs && set.expected && set.got ? compare_set(trial, model, &set) : OM_ERROR_MEMORY;
    om_trial_tensors_free(set.inputs, set.input_count);
    om_trial_tensors_free(set.expected, set.output_count);
    om_trial_tensors_free(set.got, set.output_count);
    return status;
}

om_status om_verify_folder(const om_trial *trial) {
    const char *folder = trial->which->source;
    om_model *model = NULL;
    OM_TRY(om_load_case_model(folder, &trial->device, &model));
    struct dirent **sets = NULL;
    int count = scandir(folder, &sets, is_data_set, versionsort);
    om_status status = count < 0    ? OM_FAIL(OM_ERROR_IO, "cannot list %s: %m", folder)
                       : count == 0 ? OM_FAIL(OM_ERROR_IO, "%s has no test_data_set_0", folder)
                                    : OM_OK;
    for (int i = 0; i < count && status == OM_OK && !om_trial_has_failed(trial); i++) {
        status = check_set(trial, model, sets[i]->d_name);
    }
    free_entries(sets, count);
    om_model_destroy(model);
    return status;
}
