/* One file's bytes, from the hub into the cache. */
#ifndef OM_FORMATS_HUB_BLOB_H
#define OM_FORMATS_HUB_BLOB_H

#include "formats/hub/cache.h"
#include "formats/hub/http.h"

#include <ommat/model.h>

typedef struct om_remote_file {
    const char *name;
    uint64_t limit; /* The most bytes that such a file may have. */
    om_path url;
    char hash[OM_SHA256_DIGITS + 1]; /* Empty if the hub has no such file. */
    uint64_t size;                   /* 0 if unknown. */
} om_remote_file;

/* Downloads the blob unless the cache has it intact. It gets its name only once it is checked. */
om_status om_blob_fetch(om_http *http, const om_hub_cache *cache, const om_remote_file *file,
                        const om_model_options *options);

#endif
