#include "core/memory.h"
#include "core/new_file.h"
#include "core/text.h"
#include "formats/config_writer.h"
#include "formats/int8/file.h"
#include "formats/int8/qnet_json.h"
#include "formats/recipe_writer.h"
#include "formats/safetensors_writer.h"

static om_status config_text(const om_classifier *classifier, json_t *config, char **text) {
    OM_TRY(om_json_made(config));
    OM_TRY(om_json_set(config, "layers", om_qnet_to_json(&classifier->int8)));
    OM_TRY(om_recipe_write_timm(&(om_recipe){classifier->preprocessing, classifier->crop_fraction},
                                &classifier->facts, config));
    OM_TRY(om_config_add_listed_names(classifier, config));
    OM_TRY(om_json_text(config, JSON_COMPACT, text));
    return strlen(*text) <= OM_MAX_TEXT_BYTES
               ? OM_OK
               : OM_FAIL(OM_ERROR_LIMIT, "the labels and layers are past the limit of 16 MiB");
}

static om_status make_metadata(const om_classifier *classifier, json_t **metadata) {
    json_t *config = json_pack("{ss}", "architecture", classifier->facts.name);
    char *text = NULL;
    om_status status = config_text(classifier, config, &text);
    if (status == OM_OK) {
        *metadata = json_pack("{ss ss}", OM_INT8_KEY, OM_INT8_VERSION, OM_INT8_CONFIG_KEY, text);
        status = om_json_made(*metadata);
    }
    om_free(text);
    json_decref(config);
    return status;
}

static om_status list_tensor(om_tensor_list *list, int32_t layer, const char *part,
                             const om_tensor *tensor) {
    return tensor ? om_tensor_list_add(list, "", om_int8_tensor_name(layer, part).text, tensor)
                  : OM_OK;
}

static om_status write_contents(const om_qnet *net, json_t *metadata, om_tensor_list *list,
                                FILE *stream) {
    for (int32_t i = 0; i < net->count; i++) {
        OM_TRY(list_tensor(list, i, "weight", net->layers[i].weight));
        OM_TRY(list_tensor(list, i, "weight_scale", net->layers[i].weight_scale));
        OM_TRY(list_tensor(list, i, "bias", net->layers[i].bias));
    }
    return om_safetensors_write(list, metadata, stream);
}

om_status om_int8_write(const om_classifier *classifier, const om_path *file) {
    om_new_file out;
    OM_TRY(om_path_make_parents(file));
    OM_TRY(om_new_file_open(file->text, &out));
    json_t *metadata = NULL;
    om_tensor_list list = {0};
    om_status status = make_metadata(classifier, &metadata);
    if (status == OM_OK) {
        status = write_contents(&classifier->int8, metadata, &list, out.stream);
    }
    om_tensor_list_free(&list);
    json_decref(metadata);
    return om_new_file_finish(&out, status);
}
