/* An imported classifier as a module, which is what training and curvature take. */
#include "nn/module.h"
#include "core/memory.h"
#include "core/names.h"
#include "formats/export/head.h"
#include "formats/export/metadata.h"
#include "formats/labels.h"
#include "tasks/imported/inside.h"

static om_value *forward(om_context *ctx, const om_module *module, om_value *x, om_mode mode,
                         void *user) {
    (void)module;
    return om_imported_logits(ctx, user, x, mode);
}

static bool is_read_at(const Onnx__GraphProto *graph, char *const *input, const char *name) {
    const Onnx__TensorProto *stored = input ? om_onnx_stored_value(graph, *input) : NULL;
    return stored && stored->name && strcmp(stored->name, name) == 0;
}

/* Some exporters join many names into one, which a checkpoint could not hold. */
static char *storable_name(const char *name, int index) {
    enum { LONGEST = 200 };
    return strlen(name) <= LONGEST && om_is_utf8(name) ? om_string_copy(name)
                                                       : om_string_format("parameter#%d", index);
}

static bool is_frozen(const om_onnx_document *document, const char *name) {
    const om_onnx_frozen *entry = document->frozen;
    while (entry && strcmp(entry->name, name) != 0) {
        entry = entry->next;
    }
    return entry != NULL;
}

om_status om_imported_make_module(om_imported *imported, om_classifier *classifier) {
    const om_onnx_network *network = imported->network;
    const Onnx__GraphProto *graph = network->document.model->graph;
    om_onnx_head head = om_onnx_find_head(graph);
    classifier->facts.head = OM_IMPORTED_HEAD;
    classifier->facts.features = head.product ? (int32_t)head.features : classifier->classes;
    OM_TRY(om_module_new(&(om_parameter_source){0}, &classifier->net));
    om_module *root = classifier->net;
    root->forward = forward;
    root->user = imported;
    om_module *last = om_nn_module(root, OM_IMPORTED_HEAD, NULL, NULL);
    for (int i = 0; om_module_usable(last) && i < network->parameter_count; i++) {
        const om_parameter *parameter = &network->parameters[i];
        const char *part = is_read_at(graph, head.weight, parameter->name) ? "weight"
                           : is_read_at(graph, head.bias, parameter->name) ? "bias"
                                                                           : NULL;
        bool adopted = om_module_adopt(part ? last : root,
                                       part ? om_string_format(OM_IMPORTED_HEAD ".%s", part)
                                            : storable_name(parameter->name, i),
                                       om_tensor_retain(parameter->tensor), parameter->kind);
        /* The last layer always trains, since other classes would replace it. */
        if (adopted && !part && is_frozen(&network->document, parameter->name)) {
            root->parameters[root->parameter_count - 1]->trainable = false;
        }
    }
    return om_module_finish(&classifier->net);
}

/* Renewing the old tensors makes the model's functions drop the plans that hold them. */
static void hand_over(const om_module *old, const om_module *next) {
    for (int i = 0; i < old->parameter_count; i++) {
        const om_parameter *from = old->parameters[i];
        om_tensor_renew(from->tensor);
        for (int j = 0; !from->trainable && j < next->parameter_count; j++) {
            next->parameters[j]->trainable &= strcmp(next->parameters[j]->name, from->name) != 0;
        }
    }
}

static om_status make_with_head(const om_model *model, const om_classifier *names,
                                om_onnx_document *document, om_imported **imported,
                                om_classifier *classifier) {
    OM_TRY(om_model_document(model, document));
    OM_TRY(om_onnx_replace_head(document, names->classes));
    OM_TRY(om_onnx_write_config(names, document));
    OM_TRY(om_imported_from(document, &model->device, imported, classifier));
    return classifier->classes == names->classes
               ? OM_OK
               : OM_FAIL(OM_ERROR_UNSUPPORTED, "what follows its last layer needs the old one");
}

om_status om_imported_replace_head(om_model *model, int32_t classes, char **labels,
                                   char **wordnet_ids) {
    om_classifier *own = &model->classifier;
    om_classifier names = *own;
    names.classes = classes;
    names.labels = labels;
    names.wordnet_ids = wordnet_ids;
    om_onnx_document document = {0};
    om_imported *imported = NULL;
    om_classifier next = {0};
    om_status status = make_with_head(model, &names, &document, &imported, &next);
    om_onnx_document_free(&document);
    om_labels_free(classes, labels);
    om_labels_free(classes, wordnet_ids);
    if (status == OM_OK) {
        hand_over(own->net, next.net);
        next.net->tree->lent = true;
        next.weights_file = own->weights_file;
        next.weights_bytes = own->weights_bytes;
        own->weights_file = NULL;
        om_classifier old = *own;
        om_imported *old_imported = model->imported;
        *own = next;
        model->imported = imported;
        next = old;
        imported = old_imported;
    }
    om_classifier_free(&next);
    om_imported_free(imported);
    return om_blame(status, "the classes need a new head, which the model cannot take");
}
