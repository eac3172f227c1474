#include "formats/hub/environment.h"

#include "core/arithmetic.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/text.h"

#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum { DEFAULT_SECONDS = 30, MAX_SECONDS = 3600, MAX_TOKEN_LENGTH = 8192 };

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static const char *either_variable(const char *name, const char *other) {
    return variable(name) ? variable(name) : variable(other);
}

static bool is_true(const char *name) {
    const char *value = variable(name);
    return value && (strcmp(value, "1") == 0 || strcasecmp(value, "on") == 0 ||
                     strcasecmp(value, "yes") == 0 || strcasecmp(value, "true") == 0);
}

/* Joins two parts of a path. A leading ~ reaches us from files that no shell has read. */
static om_status expand(const char *start, const char *rest, om_path *path) {
    if (strcmp(start, "~") != 0 && !om_starts_with(start, "~/")) {
        return om_path_format(path, "%s%s", start, rest);
    }
    const char *home = variable("HOME");
    struct passwd entry;
    struct passwd *user = NULL;
    char strings[4096];
    if (!home && getpwuid_r(getuid(), &entry, strings, sizeof strings, &user) == 0 && user) {
        home = user->pw_dir;
    }
    return home ? om_path_format(path, "%s%s%s", home, start + 1, rest)
                : OM_FAIL(OM_ERROR_IO, "this user has no home folder: set HF_HOME");
}

/* The path that override holds, or else the one called name in HF_HOME. */
static om_status in_hub_home(const char *override, const char *name, om_path *path) {
    if (override) {
        return expand(override, "", path);
    }
    const char *home = variable("HF_HOME");
    const char *caches = variable("XDG_CACHE_HOME");
    OM_TRY(home ? expand(home, "", path)
                : expand(caches ? caches : "~/.cache", "/huggingface", path));
    return om_path_format(path, "%s/%s", path->text, name);
}

om_status om_hub_cache_root(om_path *root) {
    return in_hub_home(either_variable("HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"), "hub", root);
}

bool om_hub_is_offline(void) {
    return is_true("HF_HUB_OFFLINE");
}

om_status om_hub_endpoint(om_path *endpoint) {
    const char *url = variable("HF_ENDPOINT") ? variable("HF_ENDPOINT") : "https://huggingface.co";
    size_t length = strlen(url);
    while (length > 0 && url[length - 1] == '/') {
        length--;
    }
    OM_TRY(om_path_format(endpoint, "%.*s", (int)length, url));
    if (!om_is_http_url(endpoint->text)) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "HF_ENDPOINT must be a URL that starts with https:// or "
                                          "http://");
    }
    return OM_OK;
}

/* The token goes into a header, so it must be one word. */
static om_status copy_token(char *text, char **token) {
    const char *word = om_text_trim(text);
    for (size_t i = 0; word[i]; i++) {
        if ((unsigned char)word[i] <= ' ' || (unsigned char)word[i] > '~' || i > MAX_TOKEN_LENGTH) {
            return OM_FAIL(OM_ERROR_ARGUMENT, "a token must be one word of ASCII");
        }
    }
    *token = *word ? om_string_copy(word) : NULL;
    return *word && !*token ? OM_ERROR_MEMORY : OM_OK;
}

om_status om_hub_token(char **token) {
    *token = NULL;
    const char *given = variable("HF_TOKEN");
    om_path file;
    if (is_true("HF_HUB_DISABLE_IMPLICIT_TOKEN") ||
        (!given && (in_hub_home(variable("HF_TOKEN_PATH"), "token", &file) != OM_OK ||
                    access(file.text, R_OK) != 0))) {
        return OM_OK;
    }
    char *text = given ? om_string_copy(given) : NULL;
    om_status status = given ? OM_OK : om_text_read(file.text, &text);
    if (status == OM_OK) {
        status = text ? copy_token(text, token) : OM_ERROR_MEMORY;
    }
    om_free(text);
    return om_blame(status, given ? "HF_TOKEN" : file.text);
}

static long seconds(const char *name) {
    const char *value = variable(name);
    long stated = value ? strtol(value, NULL, 10) : 0;
    return stated > 0 ? om_min(stated, MAX_SECONDS) : DEFAULT_SECONDS;
}

long om_hub_query_seconds(void) {
    return seconds("HF_HUB_ETAG_TIMEOUT");
}

long om_hub_download_seconds(void) {
    return seconds("HF_HUB_DOWNLOAD_TIMEOUT");
}

const char *om_hub_certificates(void) {
    return either_variable("CURL_CA_BUNDLE", "SSL_CERT_FILE");
}
