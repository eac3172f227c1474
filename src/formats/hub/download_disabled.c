/* Stands in for download.c where OMMAT_HUB is off. */
#include "formats/hub/download.h"

#include "core/error.h"

om_status om_hub_download(const char *id, const om_model_options *options, om_hub_cache *cache) {
    (void)options;
    return OM_FAIL(OM_ERROR_UNSUPPORTED,
                   "no such file or folder, the hub cache %s lacks it, and this build cannot "
                   "download (OMMAT_HUB is off): fetch it with `hf download %s`",
                   cache->root.text, id);
}
