#include "tasks/ranks.h"

#include "core/mapping.h"
#include "core/memory.h"
#include "core/random.h"
#include "formats/json_writer.h"
#include "nn/module.h"
#include "tasks/fingerprint.h"

static om_status differ(const char *name, const json_t *own, const json_t *roots) {
    enum { LONGEST_WORTH_SHOWING = 200 };
    if (json_string_length(own) > LONGEST_WORTH_SHOWING) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "its %s differ from rank 0's", name);
    }
    return OM_FAIL(OM_ERROR_ARGUMENT, "its %s is %s, but rank 0's is %s", name,
                   om_json_brief(own).text, om_json_brief(roots).text);
}

/* NOLINTNEXTLINE(misc-no-recursion): the facts are a few levels deep. */
static om_status compare(const char *name, json_t *own, json_t *roots) {
    if (own == roots || json_equal(own, roots)) {
        return OM_OK;
    }
    om_brief part;
    for (size_t i = 0; json_is_array(own) && json_is_array(roots); i++) {
        (void)snprintf(part.text, sizeof part.text, "%.200s[%zu]", name, i);
        OM_TRY(compare(part.text, json_array_get(own, i), json_array_get(roots, i)));
    }
    json_t *const sides[] = {roots, own};
    for (int side = 0; json_is_object(own) && json_is_object(roots) && side < 2; side++) {
        const char *key = NULL;
        json_t *value = NULL;
        json_object_foreach(sides[side], key, value) {
            (void)snprintf(part.text, sizeof part.text, "%.200s%s%.60s", name, *name ? "." : "",
                           key);
            OM_TRY(compare(part.text, json_object_get(own, key), json_object_get(roots, key)));
        }
    }
    return differ(name, own, roots);
}

static om_status compare_with_root(om_group *group, json_t *own) {
    char *texts[2] = {0};
    om_status status = om_json_text(own, JSON_COMPACT, &texts[0]);
    status = status == OM_OK ? om_group_broadcast_text(group, texts[0], &texts[1]) : status;
    json_t *roots = status == OM_OK ? json_loads(texts[1], 0, NULL) : NULL;
    status = status == OM_OK ? om_json_made(roots) : status;
    status = status == OM_OK ? compare("", own, roots) : status;
    json_decref(roots);
    om_free(texts[1]);
    om_free(texts[0]);
    return status;
}

om_status om_ranks_agree(om_group *group, const char *task, json_t *facts) {
    om_status status = om_group_meet(group, "the start of training, scoring or curvature");
    if (status == OM_OK && !om_group_is_alone(group)) {
        json_t *all = json_pack("{ss ss}", "version of ommat", om_version(), "command", task);
        status = om_json_made(facts && json_object_update(all, facts) == 0 ? all : NULL);
        status = status == OM_OK ? compare_with_root(group, all) : status;
        json_decref(all);
    }
    json_decref(facts);
    return status == OM_OK ? om_group_meet(group, "an agreement") : status;
}

/* An int8 model has no module, and never changes. */
static om_status hash_weights(const om_model *model, uint64_t *hash) {
    om_mapping *file = NULL;
    if (model->classifier.net) {
        *hash = om_weights_fingerprint(model->classifier.net);
    } else if (model->info.weights_file) {
        OM_TRY(om_mapping_open(model->info.weights_file, &file));
        *hash = om_hash_bytes(0, file->bytes, file->size);
        om_mapping_release(file);
    }
    return OM_OK;
}

om_status om_ranks_agree_on_inputs(om_group *group, const char *task, const om_model *model,
                                   om_dataset *data, om_dataset *validation) {
    if (om_group_is_alone(group)) {
        return OM_OK;
    }
    uint64_t weights = 0;
    json_t *facts = NULL;
    OM_TRY(hash_weights(model, &weights));
    om_status status = om_inputs_fingerprint(model, weights, data, validation, &facts);
    const char *precision = om_precision_name(model->device.precision);
    if (status == OM_OK) {
        status = om_json_set(facts, "precision", precision ? json_string(precision) : json_null());
    }
    if (status != OM_OK) {
        json_decref(facts);
        return status;
    }
    return om_ranks_agree(group, task, facts);
}

om_status om_ranks_agree_on_module(om_group *group, const char *task, const om_module *module) {
    return om_group_is_alone(group)
               ? OM_OK
               : om_ranks_agree(group, task,
                                json_pack("{si sI}", "count of trainable tensors",
                                          om_module_trainable_count(module), "weights_hash",
                                          (json_int_t)(om_weights_fingerprint(module) >> 1)));
}

om_status om_ranks_copy_module(om_group *group, const om_module *module) {
    for (int i = 0; !om_group_is_alone(group) && i < module->parameter_count; i++) {
        om_tensor *tensor = module->parameters[i]->tensor;
        OM_TRY(om_tensor_make_writable(tensor));
        OM_TRY(om_group_broadcast(group, tensor->data, om_tensor_bytes(tensor)));
        om_tensor_renew(tensor);
    }
    return OM_OK;
}

om_status om_ranks_merge_skipped(om_group *group, om_dataset *dataset) {
    if (om_group_is_alone(group) || !dataset) {
        return OM_OK;
    }
    int64_t count = om_dataset_describe(dataset)->samples;
    float *skips = om_alloc((size_t)count, sizeof *skips);
    if (!skips) {
        return OM_ERROR_MEMORY;
    }
    for (int64_t i = 0; i < count; i++) {
        skips[i] = om_is_skipped(dataset, i) ? 1 : 0;
    }
    om_status status = om_group_add_up(group, OM_F32, skips, (size_t)count);
    for (int64_t i = 0; status == OM_OK && i < count; i++) {
        if (skips[i] > 0) {
            om_mark_skipped(dataset, i);
        }
    }
    om_free(skips);
    return status;
}
