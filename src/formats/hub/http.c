#include "formats/hub/http.h"

#include "core/arithmetic.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/text.h"
#include "formats/boringssl.h"
#include "formats/hub/environment.h"

#include <curl/curl.h>
#include <dlfcn.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

enum { MAX_REDIRECTS = 10, MAX_CONNECT_SECONDS = 30, MAX_IGNORED_BYTES = 1 << 20 };

static struct {
    CURLcode (*global_init)(long flags);
    CURL *(*init)(void);
    CURLcode (*setopt)(CURL *handle, CURLoption option, ...);
    CURLcode (*getinfo)(CURL *handle, CURLINFO info, ...);
    CURLcode (*perform)(CURL *handle);
    void (*cleanup)(CURL *handle);
    const char *(*describe)(CURLcode code);
    char failure[256]; /* Empty if all of the above are ready. */
} curl;

struct om_http {
    CURL *handle;
    char *origin; /* The endpoint up to the slash after its host. */
    const char *token;
    char error[CURL_ERROR_SIZE];

    /* The request under way. */
    om_http_reply *reply;
    om_http_sink_fn *sink; /* NULL for HEAD. */
    void *user;
    om_status sink_status;
    size_t ignored_bytes;
};

static bool find_function(void *library, const char *name, void *pointer) {
    void *function = dlsym(library, name);
    memcpy(pointer, &function, sizeof function);
    return function != NULL;
}

static void load_curl(void) {
    if (om_boringssl_is_global() && !om_boringssl_shield()) {
        (void)snprintf(curl.failure, sizeof curl.failure,
                       "it cannot be loaded after both BoringSSL, as in TensorFlow, and a "
                       "replacement for malloc; download the model first");
        return;
    }
    int flags = RTLD_NOW | RTLD_LOCAL | om_boringssl_shield();
    void *library = dlopen("libcurl.so.4", flags);
#ifdef OMMAT_BUNDLED_CURL
    /* The system's comes first: it knows where the certificates are, and it gets security fixes. */
    library = library ? library : dlopen(OMMAT_BUNDLED_CURL, flags);
#endif
    if (!library || !find_function(library, "curl_global_init", &curl.global_init) ||
        !find_function(library, "curl_easy_init", &curl.init) ||
        !find_function(library, "curl_easy_setopt", &curl.setopt) ||
        !find_function(library, "curl_easy_getinfo", &curl.getinfo) ||
        !find_function(library, "curl_easy_perform", &curl.perform) ||
        !find_function(library, "curl_easy_cleanup", &curl.cleanup) ||
        !find_function(library, "curl_easy_strerror", &curl.describe)) {
        (void)snprintf(curl.failure, sizeof curl.failure, "%s", dlerror());
    } else if (curl.global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK) {
        (void)snprintf(curl.failure, sizeof curl.failure, "it failed to start");
    }
}

static void keep_header(const char *line, size_t length, const char *name, char *value,
                        size_t capacity) {
    size_t start = strlen(name);
    if (length >= start && strncasecmp(line, name, start) == 0) {
        (void)snprintf(value, capacity, "%.*s", (int)(length - start), line + start);
        const char *trimmed = om_text_trim(value);
        memmove(value, trimmed, strlen(trimmed) + 1);
    }
}

static size_t on_header(char *line, size_t size, size_t length, void *user) {
    (void)size;
    om_http_reply *reply = ((om_http *)user)->reply;
    keep_header(line, length, "X-Repo-Commit:", reply->commit, sizeof reply->commit);
    keep_header(line, length, "ETag:", reply->etag, sizeof reply->etag);
    keep_header(line, length, "X-Linked-Etag:", reply->linked_etag, sizeof reply->linked_etag);
    keep_header(line, length, "X-Linked-Size:", reply->linked_size, sizeof reply->linked_size);
    keep_header(line, length, "X-Error-Code:", reply->error_code, sizeof reply->error_code);
    keep_header(line, length, "Content-Length:", reply->content_length,
                sizeof reply->content_length);
    return length;
}

static size_t on_body(char *bytes, size_t size, size_t length, void *user) {
    (void)size;
    om_http *http = user;
    long status = 0;
    curl.getinfo(http->handle, CURLINFO_RESPONSE_CODE, &status);
    if (!http->sink || status / 100 != 2) {
        http->ignored_bytes += length;
        return http->ignored_bytes <= MAX_IGNORED_BYTES ? length : 0;
    }
    if (http->sink_status == OM_OK) {
        http->sink_status = http->sink(status, bytes, length, http->user);
    }
    return http->sink_status == OM_OK ? length : 0;
}

static int on_tick(void *user, curl_off_t to_receive, curl_off_t received, curl_off_t to_send,
                   curl_off_t sent) {
    (void)to_receive, (void)received, (void)to_send, (void)sent;
    om_http *http = user;
    if (http->sink && http->sink_status == OM_OK) {
        http->sink_status = http->sink(0, NULL, 0, http->user);
    }
    return http->sink_status != OM_OK;
}

static void configure(om_http *http) {
    CURL *handle = http->handle;
    curl.setopt(handle, CURLOPT_ERRORBUFFER, http->error);
    curl.setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl.setopt(handle, CURLOPT_USERAGENT, "ommat/" OMMAT_VERSION);
    curl.setopt(handle, CURLOPT_ACCEPT_ENCODING, "identity");
    curl.setopt(handle, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    curl.setopt(handle, CURLOPT_BUFFERSIZE, 256L << 10);
    curl.setopt(handle, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl.setopt(handle, CURLOPT_HEADERFUNCTION, on_header);
    curl.setopt(handle, CURLOPT_HEADERDATA, http);
    curl.setopt(handle, CURLOPT_WRITEFUNCTION, on_body);
    curl.setopt(handle, CURLOPT_WRITEDATA, http);
    curl.setopt(handle, CURLOPT_XFERINFOFUNCTION, on_tick);
    curl.setopt(handle, CURLOPT_XFERINFODATA, http);
    curl.setopt(handle, CURLOPT_NOPROGRESS, 0L);
    if (om_hub_certificates()) {
        curl.setopt(handle, CURLOPT_CAINFO, om_hub_certificates());
    }
}

om_status om_http_open(const char *endpoint, const char *token, om_http **http) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    *http = NULL;
    pthread_once(&once, load_curl);
    if (curl.failure[0]) {
        return OM_FAIL(OM_ERROR_UNSUPPORTED, "downloads need libcurl: %s", curl.failure);
    }
    om_http *made = om_alloc(1, sizeof *made);
    if (!made) {
        return OM_ERROR_MEMORY;
    }
    const char *host = strchr(endpoint, '/') + strlen("//");
    made->origin = om_string_format("%.*s/", (int)(strchrnul(host, '/') - endpoint), endpoint);
    made->token = token;
    made->handle = curl.init();
    if (!made->origin || !made->handle) {
        om_http_close(made);
        return OM_FAIL(OM_ERROR_MEMORY, "out of memory: cannot start libcurl");
    }
    configure(made);
    *http = made;
    return OM_OK;
}

void om_http_close(om_http *http) {
    if (http) {
        curl.cleanup(http->handle);
        om_free(http->origin);
        om_free(http);
    }
}

static om_status request_once(om_http *http, const char *url) {
    if (!om_is_http_url(url)) {
        return OM_FAIL(OM_ERROR_NETWORK, "redirected to an address that is not HTTP");
    }
    bool trusted = http->token && om_starts_with(url, http->origin);
    curl.setopt(http->handle, CURLOPT_HTTPAUTH, trusted ? CURLAUTH_BEARER : CURLAUTH_BASIC);
    curl.setopt(http->handle, CURLOPT_XOAUTH2_BEARER, trusted ? http->token : NULL);
    *http->reply = (om_http_reply){0};
    http->sink_status = OM_OK;
    http->ignored_bytes = 0;
    http->error[0] = '\0';
    CURLcode code = curl.setopt(http->handle, CURLOPT_URL, url);
    if (code == CURLE_OK) {
        code = curl.perform(http->handle);
    }
    OM_TRY(http->sink_status);
    if (code != CURLE_OK && http->ignored_bytes <= MAX_IGNORED_BYTES) {
        return OM_FAIL(OM_ERROR_NETWORK, "%s%s",
                       code == CURLE_OPERATION_TIMEDOUT ? "timed out: " : "",
                       http->error[0] ? http->error : curl.describe(code));
    }
    curl.getinfo(http->handle, CURLINFO_RESPONSE_CODE, &http->reply->status);
    return OM_OK;
}

/* Redirects are followed here, and not by libcurl, to decide at each who gets the token. */
static om_status request(om_http *http, const char *url, long stall_seconds) {
    curl.setopt(http->handle, CURLOPT_LOW_SPEED_TIME, stall_seconds);
    curl.setopt(http->handle, CURLOPT_CONNECTTIMEOUT,
                (long)om_min(stall_seconds, MAX_CONNECT_SECONDS));
    for (int redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
        OM_TRY(request_once(http, url));
        char *next = NULL;
        curl.getinfo(http->handle, CURLINFO_REDIRECT_URL, &next);
        if (!next ||
            (!http->sink && (http->reply->linked_size[0] || !om_starts_with(next, http->origin)))) {
            return OM_OK;
        }
        url = next; /* Valid until the next transfer, and setting it makes a copy. */
    }
    return OM_FAIL(OM_ERROR_NETWORK, "more than %d redirects", MAX_REDIRECTS);
}

om_status om_http_head(om_http *http, const char *url, om_http_reply *reply) {
    http->reply = reply;
    http->sink = NULL;
    curl.setopt(http->handle, CURLOPT_NOBODY, 1L);
    curl.setopt(http->handle, CURLOPT_RANGE, (char *)NULL);
    return request(http, url, om_hub_query_seconds());
}

om_status om_http_get(om_http *http, const char *url, uint64_t offset, om_http_sink_fn *sink,
                      void *user, om_http_reply *reply) {
    http->reply = reply;
    http->sink = sink;
    http->user = user;
    char range[32];
    (void)snprintf(range, sizeof range, "%" PRIu64 "-", offset);
    curl.setopt(http->handle, CURLOPT_HTTPGET, 1L);
    curl.setopt(http->handle, CURLOPT_RANGE, offset ? range : NULL);
    return request(http, url, om_hub_download_seconds());
}
