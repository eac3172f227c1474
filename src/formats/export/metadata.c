#include "formats/export/metadata.h"

#include "core/memory.h"
#include "formats/config_writer.h"
#include "formats/json_writer.h"
#include "formats/onnx/builder.h"
#include "formats/recipe_writer.h"

#define VERSION_KEY "ommat_metadata"
#define VERSION "1"

static om_status config_text(const om_classifier *classifier, json_t *config, char **text) {
    OM_TRY(om_json_made(config));
    OM_TRY(om_recipe_write_timm(&(om_recipe){classifier->preprocessing, classifier->crop_fraction},
                                &(om_network_facts){0}, config));
    OM_TRY(classifier->classes ? om_config_add_listed_names(classifier, config) : OM_OK);
    return om_json_text(config, JSON_COMPACT, text);
}

om_status om_onnx_write_config(const om_classifier *classifier, om_onnx_document *document) {
    OM_TRY(document->status);
    json_t *config = json_pack("{ss}", "architecture", classifier->facts.name);
    char *text = NULL;
    om_status status = config_text(classifier, config, &text);
    if (status == OM_OK) {
        om_onnx_set_metadata(document, VERSION_KEY, VERSION);
        om_onnx_set_metadata(document, OM_ONNX_CONFIG_KEY, text);
        status = document->status;
    }
    om_free(text);
    json_decref(config);
    return status;
}

om_status om_onnx_read_config(const om_onnx_document *document, json_t **config) {
    *config = NULL;
    const char *version = om_onnx_metadata(document, VERSION_KEY);
    if (!version) {
        return OM_OK;
    }
    if (strcmp(version, VERSION) != 0) {
        return OM_FAIL(OM_ERROR_UNSUPPORTED,
                       "its " VERSION_KEY " has version %.20s, but this release reads " VERSION,
                       version);
    }
    const char *text = om_onnx_metadata(document, OM_ONNX_CONFIG_KEY);
    json_error_t error;
    OM_TRY(om_json_parse(text ? text : "", text ? strlen(text) : 0, 0, config, &error));
    return json_is_object(*config)
               ? OM_OK
               : OM_FAIL(OM_ERROR_FORMAT, "its " OM_ONNX_CONFIG_KEY " is damaged: %s",
                         *config ? "not a JSON object" : error.text);
}
