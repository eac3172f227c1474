/* A model's life: loading, saving and freeing it. */
#include "tasks/model.h"

#include "core/error.h"
#include "core/memory.h"
#include "core/options.h"
#include "core/text.h"
#include "formats/classifier_writer.h"
#include "formats/file_names.h"
#include "formats/int8/file.h"
#include "formats/model_files.h"
#include "runtime/function.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

OM_ENDS_WITH(om_model_options, ignore_exif);

static om_status create_function(om_model *model, const om_device_options *device) {
    OM_TRY(om_function_create(om_model_trace_logits, model, 1, 1, device, &model->function));
    model->function->keeps_images_apart = true;
    const om_device *opened = &model->function->device; /* Its name outlives the caller's. */
    model->device = *OM_DEVICE(.device = opened->name, .threads = opened->threads,
                               .precision = opened->precision);
    return OM_OK;
}

/* The hub gives safetensors files alone. What is wrong with a name shows when those are sought. */
static om_status find_imported(const char *name, const om_model_options *options,
                               om_model_files *files, const om_importer **format, int64_t *bytes) {
    if (access(name, F_OK) != 0 || om_model_files_locate(name, options, files) != OM_OK) {
        return OM_OK;
    }
    om_mapping *file = NULL;
    om_status status = om_mapping_open(files->weights.text, &file);
    if (status == OM_OK) {
        *format = om_importer_of(file, files->weights.text);
        *bytes = (int64_t)file->size;
    }
    om_mapping_release(file);
    return om_blame(status, files->weights.text);
}

/* A seed asks for a built-in architecture. */
static om_status read_model(om_model *model, const char *name, const uint64_t *seed,
                            const om_model_options *options) {
    om_model_files files;
    if (seed) {
        return om_classifier_create(name, *seed, options, &model->classifier);
    }
    const om_importer *format = NULL;
    int64_t bytes = 0;
    OM_TRY(find_imported(name, options, &files, &format, &bytes));
    if (!format) {
        return om_classifier_load(name, options, &model->classifier);
    }
    model->classifier.weights_bytes = bytes;
    return om_imported_load(files.weights.text, format, options, &model->imported,
                            &model->classifier);
}

static om_status finish(om_model *model) {
    if (model->classifier.net) {
        model->classifier.net->tree->lent = true;
    }
    if (model->imported && model->classifier.classes) {
        OM_TRY(om_function_create(om_model_trace_as_stored, model, 1, 1, &model->device,
                                  &model->as_stored));
        model->as_stored->keeps_images_apart = !model->imported->one_by_one;
    }
    return om_model_update_info(model);
}

static om_status fill(om_model *model, const char *name, const uint64_t *seed,
                      const om_model_options *options) {
    /* The function comes first, so that a wrong device fails before any download. */
    OM_TRY(create_function(model, options->device));
    OM_TRY(read_model(model, name, seed, options));
    model->apply_exif = !options->ignore_exif;
    bool is_float =
        model->imported ? !model->imported->is_quantized : model->classifier.net != NULL;
    /* An imported graph's own types say what is in float. */
    if (!is_float && !model->imported && model->device.precision == OM_PRECISION_F32) {
        return OM_FAIL(OM_ERROR_UNSUPPORTED,
                       "%s is an int8 model, and f32 needs the one that it was made from", name);
    }
    if (is_float && model->device.precision == OM_PRECISION_INT8) {
        return OM_FAIL(OM_ERROR_UNSUPPORTED,
                       "%s is an f32 model, and int8 needs one that `ommat quantize` has made",
                       name);
    }
    return finish(model);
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

om_status om_model_like(const om_model *like, om_model_source_fn *fill_in, void *source,
                        om_model **model) {
    om_model *made = om_alloc(1, sizeof *made);
    om_status status = made ? create_function(made, &like->device) : OM_ERROR_MEMORY;
    if (status == OM_OK) {
        made->apply_exif = like->apply_exif;
        status = fill_in(made, like, source);
    }
    if (status == OM_OK) {
        status = finish(made);
    }
    if (status != OM_OK) {
        om_model_destroy(made);
    }
    *model = status == OM_OK ? made : NULL;
    return status;
}

static om_status fill_int8(om_model *model, const om_model *like, void *net) {
    return om_classifier_of_int8(&like->classifier, net, &model->classifier);
}

om_status om_model_of_int8(const om_model *like, om_qnet *net, om_model **model) {
    return om_model_like(like, fill_int8, net, model);
}

om_status om_model_write_int8(om_model *model, const om_path *file) {
    om_classifier *classifier = &model->classifier;
    classifier->weights_file = om_string_copy(file->text);
    OM_TRY(!classifier->weights_file           ? OM_ERROR_MEMORY
           : om_ends_with(file->text, ".onnx") ? om_write_export(model, file)
                                               : om_int8_write(classifier, file));
    struct stat written;
    classifier->weights_bytes = stat(file->text, &written) == 0 ? written.st_size : 0;
    model->info.weights_file = classifier->weights_file;
    model->info.weights_bytes = classifier->weights_bytes;
    return OM_OK;
}

om_status om_model_export(const om_model *model, const char *path) {
    if (!model || !path || !*path) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "om_model_export: the model or the path is missing");
    }
    om_path file;
    OM_TRY(om_check_export(model, path));
    OM_TRY(om_path_format(&file, "%s", path));
    return om_write_export(model, &file);
}

/* Weights in the folder would be loaded in the graph's place. */
static om_status save_imported(const om_model *model, const char *folder) {
    om_path file;
    OM_TRY(om_path_join(&file, folder, OM_ONNX_FILE));
    OM_TRY(om_write_export(model, &file));
    OM_TRY(om_path_join(&file, folder, OM_WEIGHTS_FILE));
    return unlink(file.text) == 0 || errno == ENOENT
               ? OM_OK
               : OM_FAIL(OM_ERROR_IO, "cannot remove %s: %m", file.text);
}

om_status om_model_save(const om_model *model, const char *folder) {
    if (!model || !folder || !*folder) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "om_model_save: the model or the folder is missing");
    }
    if (model->imported) {
        return save_imported(model, folder);
    }
    if (model->classifier.net) {
        return om_classifier_save(&model->classifier, folder);
    }
    om_path file;
    OM_TRY(om_int8_destination(folder, OM_WEIGHTS_FILE, &file));
    if (om_ends_with(file.text, ".onnx")) {
        OM_TRY(om_check_int8_export(model, &file));
        return om_write_export(model, &file);
    }
    return om_int8_write(&model->classifier, &file);
}

void om_model_destroy(om_model *model) {
    if (model) {
        om_function_destroy(model->function);
        om_function_destroy(model->as_stored);
        om_classifier_free(&model->classifier);
        om_imported_free(model->imported);
        om_free(model->preprocessing_text);
        om_free(model);
    }
}
