#include "formats/config.h"

#include "core/error.h"
#include "core/shape.h"
#include "core/text.h"

#include <stdio.h>
#include <string.h>

bool om_config_is_timm(const json_t *config) {
    return json_is_string(om_json_get(config, "architecture"));
}

bool om_config_names(const json_t *config, const char *architecture) {
    const char *name = json_string_value(om_json_get(config, "architecture"));
    return name && strcspn(name, ".") == strlen(architecture) && om_starts_with(name, architecture);
}

om_status om_config_require_word(const json_t *object, const char *key, const char *const *words,
                                 const char *reason) {
    const char *word = words[0];
    OM_TRY(om_json_string(object, key, &word));
    return om_is_one_of(word, words) ? OM_OK
                                     : om_json_refuse(OM_ERROR_UNSUPPORTED, object, key, reason);
}

om_status om_config_require_average_pool(const json_t *object) {
    return om_config_require_word(object, "global_pool", OM_WORDS("avg", "fast", "fastavg"),
                                  "only avg is supported");
}

om_status om_config_contradiction(const json_t *object, const char *key, const char *found) {
    char reason[sizeof(om_shape_text) + 64];
    (void)snprintf(reason, sizeof reason, "the weights have %s", found);
    return om_json_refuse(OM_ERROR_FORMAT, object, key, reason);
}

om_status om_config_expect_integer(const json_t *object, const char *key, int32_t found) {
    int32_t stated = found;
    OM_TRY(om_json_integer(object, key, &stated));
    char text[16];
    (void)snprintf(text, sizeof text, "%d", found);
    return stated == found ? OM_OK : om_config_contradiction(object, key, text);
}

om_status om_config_refuse_others(json_t *arguments, const char *const *understood) {
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(arguments, key, value) {
        if (!json_is_null(value) && !json_is_false(value) && !om_is_one_of(key, understood)) {
            return om_json_refuse(OM_ERROR_UNSUPPORTED, arguments, key,
                                  "that setting is not supported");
        }
    }
    return OM_OK;
}
