/* Requests to the hub. libcurl and its many dependencies take milliseconds to load, so it is opened
 * here, by the first session, and not at start-up. */
#ifndef OM_FORMATS_HUB_HTTP_H
#define OM_FORMATS_HUB_HTTP_H

#include <ommat/status.h>

typedef struct om_http om_http;

/* The status, and the headers that matter here: empty if absent, and cut if too long. */
typedef struct om_http_reply {
    long status;
    char commit[128], etag[128], linked_etag[128], error_code[128];
    char content_length[32], linked_size[32];
} om_http_reply;

/* Takes the next bytes of a successful reply. A failure ends the transfer. */
typedef om_status om_http_sink_fn(long status, const void *bytes, size_t length, void *user);

/* Only endpoint's own scheme, host and port ever get token, which may be NULL. */
om_status om_http_open(const char *endpoint, const char *token, om_http **http);

void om_http_close(om_http *http);

/* Follows redirects only within the endpoint's host, up to the reply that describes the file. */
om_status om_http_head(om_http *http, const char *url, om_http_reply *reply);

/* Asks for the bytes from offset on, and follows redirects. While it waits, sink gets none about
 * once a second, with a status of 0. */
om_status om_http_get(om_http *http, const char *url, uint64_t offset, om_http_sink_fn *sink,
                      void *user, om_http_reply *reply);

#endif
