/* A float classifier's module: its head, and what training leaves alone. */
#include "core/text.h"
#include "tasks/model.h"

om_module *om_model_head(const om_model *model) {
    return om_module_child(model->classifier.net, model->classifier.facts.head);
}

static om_status replace_built_in_head(om_model *model, int32_t classes, char **labels,
                                       char **wordnet_ids) {
    om_tensor *old_head = om_tensor_retain(om_module_tensor(om_model_head(model), "weight"));
    om_status status = om_classifier_replace_head(&model->classifier, classes, labels, wordnet_ids);
    om_tensor_renew(old_head); /* So that the function drops the plans that hold it. */
    om_tensor_release(old_head);
    return status;
}

om_status om_model_replace_head(om_model *model, int32_t classes, char **labels,
                                char **wordnet_ids) {
    OM_TRY((model->imported ? om_imported_replace_head
                            : replace_built_in_head)(model, classes, labels, wordnet_ids));
    model->new_head = true;
    return om_model_update_info(model);
}

om_module *om_model_module(om_model *model) {
    return model && om_model_require_module(model, "differentiated") == OM_OK
               ? model->classifier.net
               : NULL;
}

static om_status freeze_modules(om_module *net, const char *const *names) {
    for (; *names; names++) {
        OM_TRY(om_module_freeze(om_module_child(net, *names), "*", true));
    }
    return OM_OK;
}

om_status om_model_freeze(om_model *model, const char *part) {
    if (!model || !part || !*part) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "om_model_freeze: the model or the part is missing");
    }
    OM_TRY(om_model_require_module(model, "trained"));
    om_module *net = model->classifier.net;
    const om_network_facts *facts = &model->classifier.facts;
    if (strcmp(part, "backbone") == 0) {
        if (om_model_head(model)->parameter_count == 0) {
            return OM_FAIL(OM_ERROR_UNSUPPORTED,
                           "%.800s has no last layer that stands apart from a backbone: freeze its "
                           "parameters by a glob",
                           om_model_name(model));
        }
        for (int i = 0; i < net->parameter_count; i++) {
            net->parameters[i]->trainable &=
                om_classifier_in_head(&model->classifier, net->parameters[i]->name);
        }
        return OM_OK;
    }
    if (facts->stem && strcmp(part, "stem") == 0) {
        return freeze_modules(net, OM_WORDS(facts->stem, facts->stem_norm));
    }
    om_status status = om_module_child(net, part) ? freeze_modules(net, OM_WORDS(part))
                                                  : om_module_freeze(net, part, true);
    if (status != OM_OK && model->imported) {
        return OM_FAIL(status,
                       "no parameter matches %.200s; the parts are backbone, %s, and globs of the "
                       "initializers' names, such as %.200s",
                       part, facts->head, net->parameter_count ? net->parameters[0]->name : "*");
    }
    return status == OM_OK ? OM_OK
                           : OM_FAIL(status,
                                     "no parameter matches %.200s; the parts are backbone, "
                                     "stem, %s and %s",
                                     part, facts->stages, facts->head);
}
