/* Filling the cache from the hub. */
#ifndef OM_FORMATS_HUB_DOWNLOAD_H
#define OM_FORMATS_HUB_DOWNLOAD_H

#include "formats/hub/cache.h"

#include <ommat/model.h>

/* Brings the files of the model's newest commit into cache, and moves cache to that commit. */
om_status om_hub_download(const char *id, const om_model_options *options, om_hub_cache *cache);

#endif
