/* Stands in for this folder where OMMAT_ONNX is off. No model is then an imported one. */
#include "tasks/imported.h"

static om_status refuse(const char *path) {
    return OM_FAIL(OM_ERROR_UNSUPPORTED,
                   "%.800s: this build has no ONNX or Keras models (OMMAT_ONNX is off)", path);
}

om_status om_imported_load(const char *path, const om_importer *format,
                           const om_model_options *options, om_imported **imported,
                           om_classifier *classifier) {
    (void)format, (void)options, (void)imported, (void)classifier;
    return refuse(path);
}

void om_imported_free(om_imported *imported) {
    (void)imported;
}

void om_imported_apply(om_context *ctx, const om_imported *imported, om_value *const *inputs,
                       om_value **outputs) {
    (void)ctx, (void)imported, (void)inputs, (void)outputs;
}

om_value *om_imported_logits(om_context *ctx, const om_imported *imported, om_value *images,
                             om_mode mode) {
    (void)ctx, (void)imported, (void)images, (void)mode;
    return NULL;
}

om_status om_imported_run(om_imported *imported, om_tensor *const *inputs, om_tensor **outputs) {
    (void)imported, (void)inputs, (void)outputs;
    return refuse("om_model_run");
}

om_function *om_imported_function(om_imported *imported) {
    (void)imported;
    return NULL;
}

om_status om_imported_replace_head(om_model *model, int32_t classes, char **labels,
                                   char **wordnet_ids) {
    (void)model, (void)classes, (void)labels, (void)wordnet_ids;
    return refuse("om_train");
}

om_status om_check_export(const om_model *model, const char *path) {
    (void)model;
    return refuse(path);
}

om_status om_write_export(const om_model *model, const om_path *file) {
    (void)model;
    return refuse(file->text);
}

om_status om_check_int8_export(const om_model *model, const om_path *file) {
    return om_check_export(model, file->text);
}

om_status om_imported_of_layers(const om_model *like, const om_qnet *net, om_model **model) {
    (void)like, (void)net, (void)model;
    return refuse("om_model_quantize");
}

om_status om_imported_quantize(const struct om_sampling *sampling,
                               const om_quantize_options *options, om_model **int8) {
    (void)sampling, (void)options, (void)int8;
    return refuse("om_model_quantize");
}
