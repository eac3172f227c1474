#include "formats/hub/download.h"

#include "core/error.h"
#include "core/memory.h"
#include "core/text.h"
#include "formats/file_names.h"
#include "formats/hub/blob.h"
#include "formats/hub/environment.h"
#include "formats/stored_network.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define MAX_WEIGHTS_BYTES (UINT64_C(16) << 30)

enum { HTTP_UNAUTHORIZED = 401, HTTP_FORBIDDEN = 403, HTTP_NOT_FOUND = 404 };

typedef struct session {
    const char *id;
    const om_model_options *options;
    om_hub_cache *cache;
    om_path endpoint;
    char *token;
    om_http *http;
} session;

static om_status explain_refusal(const session *hub, const om_http_reply *reply, const char *file) {
    const char *code = reply->error_code;
    const char *advice = hub->token ? "check that your token gives access" : "set HF_TOKEN";
    if (strcmp(code, "GatedRepo") == 0) {
        return OM_FAIL(OM_ERROR_NETWORK, "the model is gated: accept its terms there, and %s",
                       advice);
    }
    if (strcmp(code, "EntryNotFound") == 0) {
        return OM_FAIL(OM_ERROR_NETWORK, "the model has no %s", file);
    }
    if (strcmp(code, "RevisionNotFound") == 0) {
        return OM_FAIL(OM_ERROR_NETWORK, "the model has no main branch");
    }
    if (strcmp(code, "RepoNotFound") == 0 || reply->status == HTTP_UNAUTHORIZED ||
        reply->status == HTTP_FORBIDDEN) {
        return OM_FAIL(OM_ERROR_NETWORK, "no such model (HTTP %ld); if it is private, %s",
                       reply->status, advice);
    }
    if (reply->status == HTTP_NOT_FOUND) {
        return OM_FAIL(OM_ERROR_NETWORK, "no such model, or it has no %s (HTTP 404)", file);
    }
    return OM_FAIL(OM_ERROR_NETWORK, "the server answered HTTP %ld", reply->status);
}

/* Both the commit and the hash become file names, so nothing but hexadecimal may pass. */
static om_status read_commit(const om_http_reply *reply, om_hub_cache *cache) {
    if (!om_is_hash(reply->commit, OM_SHA1_DIGITS)) {
        return OM_FAIL(OM_ERROR_NETWORK, "the reply (HTTP %ld) has no valid X-Repo-Commit",
                       reply->status);
    }
    if (cache->commit[0] && strcmp(cache->commit, reply->commit) != 0) {
        return OM_FAIL(OM_ERROR_NETWORK, "the model changed meanwhile: try again");
    }
    memcpy(cache->commit, reply->commit, sizeof cache->commit);
    return OM_OK;
}

static om_status read_hash(om_http_reply *reply, om_remote_file *file) {
    char *etag = reply->linked_etag[0] ? reply->linked_etag : reply->etag;
    etag += om_starts_with(etag, "W/") ? strlen("W/") : 0;
    etag += *etag == '"';
    if (om_ends_with(etag, "\"")) {
        etag[strlen(etag) - 1] = '\0';
    }
    if (!om_is_hash(etag, OM_SHA1_DIGITS) && !om_is_hash(etag, OM_SHA256_DIGITS)) {
        return OM_FAIL(OM_ERROR_NETWORK, "the reply's ETag is not a hash of the file");
    }
    memcpy(file->hash, etag, strlen(etag) + 1);
    return OM_OK;
}

static om_status read_size(const om_http_reply *reply, om_remote_file *file) {
    /* A redirect's own length is not the file's. */
    bool direct = !reply->linked_size[0] && reply->status / 100 == 2;
    const char *size = direct ? reply->content_length : reply->linked_size;
    if (strspn(size, "0123456789") != strlen(size)) {
        return OM_FAIL(OM_ERROR_NETWORK, "the reply's size is not a number");
    }
    file->size = strtoull(size, NULL, 10);
    if (file->size > file->limit) {
        return OM_FAIL(OM_ERROR_LIMIT, "%s bytes is past the limit of %" PRIu64 " MiB", size,
                       file->limit >> 20);
    }
    return OM_OK;
}

/* Always asks for the branch: a mirror that cannot serve commits would call every file absent. */
static om_status query(session *hub, bool required, om_remote_file *file) {
    OM_TRY(om_path_format(&file->url, "%s/%s/resolve/main/%s", hub->endpoint.text, hub->id,
                          file->name));
    om_http_reply reply;
    OM_TRY(om_blame(om_http_head(hub->http, file->url.text, &reply), "no answer"));
    if (!required && reply.status == HTTP_NOT_FOUND &&
        om_is_one_of(reply.error_code, OM_WORDS("EntryNotFound", ""))) {
        return reply.commit[0] ? read_commit(&reply, hub->cache) : OM_OK;
    }
    if (reply.status / 100 != 2 && reply.status / 100 != 3) {
        return explain_refusal(hub, &reply, file->name);
    }
    OM_TRY(read_commit(&reply, hub->cache));
    OM_TRY(read_hash(&reply, file));
    return read_size(&reply, file);
}

static om_status blame_file(om_status status, const om_remote_file *file) {
    return status == OM_OK ? OM_OK
                           : OM_FAIL(status, "cannot download %s: %s", file->name, om_last_error());
}

static om_status store(session *hub, const om_remote_file *file) {
    if (!file->hash[0]) {
        return om_cache_record_absent(hub->cache, file->name);
    }
    OM_TRY(om_blob_fetch(hub->http, hub->cache, file, hub->options));
    return om_cache_record_present(hub->cache, file->name, file->hash);
}

static om_status fetch_config(session *hub, const char *name) {
    om_remote_file file = {.name = name, .limit = OM_MAX_TEXT_BYTES};
    om_status status = query(hub, false, &file);
    return blame_file(status == OM_OK ? store(hub, &file) : status, &file);
}

/* Spares the user the weights of a model that would then be refused. */
static om_status inspect_config(const om_hub_cache *cache, bool *timm) {
    if (om_cache_look_up(cache, OM_CONFIG_FILE) != OM_CACHE_PRESENT) {
        return OM_OK;
    }
    om_path path;
    json_t *config = NULL;
    OM_TRY(om_cache_snapshot_path(cache, OM_CONFIG_FILE, &path));
    OM_TRY(om_json_read(path.text, &config));
    *timm = om_config_is_timm(config);
    om_status status = om_config_check_supported(config);
    json_decref(config);
    return status;
}

static om_status connect_and_query(session *hub, om_remote_file *weights) {
    OM_TRY(om_hub_endpoint(&hub->endpoint));
    OM_TRY(om_hub_token(&hub->token));
    OM_TRY(om_http_open(hub->endpoint.text, hub->token, &hub->http));
    hub->cache->commit[0] = '\0';
    /* Messages leave out any password in the endpoint. */
    const char *at = strrchr(hub->endpoint.text, '@');
    return om_blame(query(hub, true, weights), at ? at + 1 : hub->endpoint.text);
}

static om_status fetch_model(session *hub) {
    om_remote_file weights = {.name = OM_WEIGHTS_FILE, .limit = MAX_WEIGHTS_BYTES};
    OM_TRY(om_blame(connect_and_query(hub, &weights),
                    "no such file or folder, and cannot get it from the hub"));
    OM_TRY(fetch_config(hub, OM_CONFIG_FILE));
    bool timm = false;
    OM_TRY(om_blame(inspect_config(hub->cache, &timm), OM_CONFIG_FILE));
    if (!timm) {
        OM_TRY(fetch_config(hub, OM_PREPROCESSOR_FILE));
    }
    OM_TRY(blame_file(store(hub, &weights), &weights));
    return om_cache_record_commit(hub->cache);
}

om_status om_hub_download(const char *id, const om_model_options *options, om_hub_cache *cache) {
    session hub = {.id = id, .options = options, .cache = cache};
    om_status status = fetch_model(&hub);
    om_http_close(hub.http);
    om_free(hub.token);
    return status;
}
