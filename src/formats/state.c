#include "formats/state.h"

#include "core/memory.h"
#include "core/new_file.h"
#include "core/text.h"
#include "formats/safetensors_writer.h"
#include "nn/module.h"

static const char optimizer_prefix[] = "optimizer.";

static om_status list_module(const om_module *module, const char *prefix, om_tensor_list *list) {
    OM_TRY(om_module_check(module));
    for (int i = 0; i < module->parameter_count; i++) {
        const om_parameter *parameter = module->parameters[i];
        OM_TRY(om_tensor_list_add(list, prefix, om_module_relative_name(module, parameter->name),
                                  parameter->tensor));
    }
    return OM_OK;
}

static om_status list_state(const om_module *module, const om_optimizer *optimizer,
                            om_tensor_list *list) {
    OM_TRY(list_module(module, "", list));
    return optimizer ? list_module(om_optimizer_state(optimizer), optimizer_prefix, list) : OM_OK;
}

om_status om_state_write(const om_module *module, const om_optimizer *optimizer, json_t *metadata,
                         const char *path) {
    om_tensor_list list = {0};
    om_new_file file;
    om_status status = list_state(module, optimizer, &list);
    if (status == OM_OK) {
        status = om_new_file_open(path, &file);
    }
    if (status == OM_OK) {
        om_status written = om_blame(om_safetensors_write(&list, metadata, file.stream), path);
        status = om_new_file_finish(&file, written);
    }
    om_tensor_list_free(&list);
    return status;
}

/* wanted marks the file's tensors that have a place. */
static om_status check_fit(const om_tensor_list *list, bool with_optimizer,
                           const om_safetensors *file, bool *wanted) {
    for (int i = 0; i < list->count; i++) {
        const om_stored_tensor *stored = om_safetensors_find(file, list->items[i].name);
        if (!stored) {
            return OM_FAIL(OM_ERROR_FORMAT, "tensor %s is missing", list->items[i].name);
        }
        OM_TRY(om_stored_check_fit(stored, list->items[i].tensor));
        wanted[stored - file->tensors] = true;
    }
    for (size_t i = 0; i < file->count; i++) {
        const char *name = file->tensors[i].name;
        if (!wanted[i] && !om_ends_with(name, "num_batches_tracked") &&
            (with_optimizer || !om_starts_with(name, optimizer_prefix))) {
            return OM_FAIL(OM_ERROR_FORMAT, "tensor %.200s has no place to go", name);
        }
    }
    return OM_OK;
}

/* All that can fail comes before the first copy. */
static om_status fill(const om_tensor_list *list, const om_safetensors *file) {
    for (int i = 0; i < list->count; i++) {
        OM_TRY(om_tensor_make_writable((om_tensor *)list->items[i].tensor));
    }
    for (int i = 0; i < list->count; i++) {
        om_safetensors_copy(file, om_safetensors_find(file, list->items[i].name),
                            (om_tensor *)list->items[i].tensor);
    }
    return OM_OK;
}

om_status om_state_read(const om_module *module, const om_optimizer *optimizer,
                        const om_safetensors *file) {
    om_tensor_list list = {0};
    bool *wanted = om_alloc(file->count, sizeof *wanted);
    om_status status = wanted ? list_state(module, optimizer, &list) : OM_ERROR_MEMORY;
    if (status == OM_OK) {
        status = check_fit(&list, optimizer != NULL, file, wanted);
    }
    if (status == OM_OK) {
        status = fill(&list, file);
    }
    om_tensor_list_free(&list);
    om_free(wanted);
    return status;
}

om_status om_state_save(const om_module *module, const om_optimizer *optimizer, const char *path) {
    return path ? om_state_write(module, optimizer, NULL, path)
                : OM_FAIL(OM_ERROR_ARGUMENT, "om_state_save: the path is NULL");
}

om_status om_state_load(om_module *module, om_optimizer *optimizer, const char *path) {
    if (!path) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "om_state_load: the path is NULL");
    }
    om_safetensors file;
    OM_TRY(om_blame(om_safetensors_open(path, &file), path));
    om_status status = om_state_read(module, optimizer, &file);
    om_safetensors_close(&file);
    return om_blame(status, path);
}
