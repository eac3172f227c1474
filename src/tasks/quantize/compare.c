#include "tasks/quantize/compare.h"

#include "core/error.h"
#include "core/options.h"
#include "tasks/quantize/noise.h"

OM_ENDS_WITH(om_compare_options, reserved);

typedef struct comparison {
    const om_model *models[2];
    const om_image_set *known;
    om_tensor *logits[2];
    int64_t count, agreed, calibrated;
    om_powers powers;
} comparison;

static om_status compare_on(om_tensor *image, void *user) {
    comparison *self = user;
    int32_t classes = self->models[0]->info.classes;
    int32_t best[2] = {0};
    for (int i = 0; i < 2; i++) {
        OM_TRY(om_function_run(self->models[i]->function, &image, &self->logits[i]));
        const float *logits = self->logits[i]->data;
        for (int32_t k = 0; k < classes; k++) {
            if (!isfinite(logits[k])) {
                return OM_FAIL(OM_ERROR_FORMAT, "the %s model's logits are not finite",
                               i ? "second" : "first");
            }
            best[i] = logits[k] > logits[best[i]] ? k : best[i];
        }
    }
    self->calibrated += self->known->count && om_image_set_has(self->known, image);
    self->count++;
    self->agreed += best[0] == best[1];
    om_add_logits(&self->powers, self->logits[0]->data, self->logits[1]->data, classes);
    return OM_OK;
}

om_status om_check_agreement(const om_agreement *agreement) {
    return OM_CHECK_RESULT(om_agreement, calibrated, agreement);
}

om_status om_compare(const om_sampling *sampling, const om_model *other, const om_image_set *known,
                     om_agreement *agreement) {
    comparison self = {.models = {sampling->model, other}, .known = known};
    om_status status = om_visit_samples(sampling, "comparing", compare_on, &self);
    om_tensor_release(self.logits[0]);
    om_tensor_release(self.logits[1]);
    if (status == OM_OK) {
        om_agreement found = {sizeof found, self.count, (double)self.agreed / (double)self.count,
                              om_decibels(self.powers), self.calibrated};
        om_result_write(agreement, &found, sizeof found);
    }
    return status;
}

om_status om_model_compare(om_model *model, om_model *other, om_dataset *dataset,
                           const om_compare_options *options, om_agreement *agreement) {
    if (!model || !other || !dataset || !agreement) {
        return OM_FAIL(OM_ERROR_ARGUMENT,
                       "om_model_compare: a model, the data or the agreement is NULL");
    }
    OM_TRY(om_check_agreement(agreement));
    OM_TRY(om_model_check_classifier(model));
    OM_TRY(om_model_check_classifier(other));
    if (model->info.classes != other->info.classes) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "om_model_compare: the models have %d and %d classes",
                       model->info.classes, other->info.classes);
    }
    om_compare_options read;
    OM_TRY(om_options_read(&read, sizeof read, options));
    OM_TRY(om_options_check_reserved(read.reserved));
    return om_compare(
        &(om_sampling){dataset, model, read.samples, read.seed, {read.on_progress, read.user}},
        other, &(om_image_set){0}, agreement);
}
