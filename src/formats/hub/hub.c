#include "formats/hub/hub.h"

#include "core/error.h"
#include "core/text.h"
#include "formats/config.h"
#include "formats/file_names.h"
#include "formats/hub/cache.h"
#include "formats/hub/download.h"
#include "formats/hub/environment.h"

#include <string.h>

enum { MAX_NAME_LENGTH = 96 };

static bool is_id_part(const char *part, size_t length) {
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-";
    return length >= 1 && length <= MAX_NAME_LENGTH && strspn(part, allowed) == length &&
           !strchr(".-", part[0]) && !strchr(".-", part[length - 1]);
}

bool om_is_hub_id(const char *name) {
    const char *slash = strchr(name, '/');
    return slash && is_id_part(name, (size_t)(slash - name)) &&
           is_id_part(slash + 1, strlen(slash + 1)) && !strstr(name, "--") && !strstr(name, "..");
}

static const char *skip(const char *text, const char *prefix) {
    return om_starts_with(text, prefix) ? text + strlen(prefix) : text;
}

bool om_hub_id_in_address(const char *address, om_path *id) {
    const char *host = skip(skip(skip(address, "https://"), "http://"), "www.");
    const char *owner = skip(host, "huggingface.co/");
    const char *slash = strchr(owner, '/');
    if (owner == host || !slash) {
        return false;
    }
    const char *end = slash + 1 + strcspn(slash + 1, "/?#");
    return om_path_format(id, "%.*s", (int)(end - owner), owner) == OM_OK && om_is_hub_id(id->text);
}

static bool is_timm_snapshot(const om_hub_cache *cache) {
    om_path path;
    json_t *config = NULL;
    bool timm = om_cache_snapshot_path(cache, OM_CONFIG_FILE, &path) == OM_OK &&
                om_json_read(path.text, &config) == OM_OK && om_config_is_timm(config);
    json_decref(config);
    return timm;
}

/* A config that nobody has asked the hub for may exist there, and change the result. */
static const char *first_missing_file(const om_hub_cache *cache) {
    if (om_cache_look_up(cache, OM_WEIGHTS_FILE) != OM_CACHE_PRESENT) {
        return OM_WEIGHTS_FILE;
    }
    if (om_cache_look_up(cache, OM_CONFIG_FILE) == OM_CACHE_UNKNOWN) {
        return OM_CONFIG_FILE;
    }
    if (om_cache_look_up(cache, OM_PREPROCESSOR_FILE) == OM_CACHE_UNKNOWN &&
        !is_timm_snapshot(cache)) {
        return OM_PREPROCESSOR_FILE;
    }
    return NULL;
}

om_status om_hub_snapshot(const char *id, const om_model_options *options, om_path *snapshot,
                          om_path *ref) {
    om_hub_cache cache;
    om_status status = om_cache_open(id, &cache);
    if (status != OM_OK) {
        return om_blame(status, "no such file or folder, and no hub cache");
    }
    const char *missing = first_missing_file(&cache);
    if (missing && om_hub_is_offline()) {
        return OM_FAIL(OM_ERROR_NETWORK,
                       "no such file or folder, the hub cache %s lacks its %s, and HF_HUB_OFFLINE "
                       "forbids a download",
                       cache.root.text, missing);
    }
    if (missing) {
        OM_TRY(om_hub_download(id, options, &cache));
    }
    OM_TRY(om_cache_ref_path(&cache, ref));
    return om_cache_snapshot_path(&cache, "", snapshot);
}
