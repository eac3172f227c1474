/* The environment variables that huggingface_hub reads too. An empty one counts as unset. */
#ifndef OM_FORMATS_HUB_ENVIRONMENT_H
#define OM_FORMATS_HUB_ENVIRONMENT_H

#include "core/path.h"

om_status om_hub_cache_root(om_path *root);

bool om_hub_is_offline(void);

/* A URL, without a final slash. */
om_status om_hub_endpoint(om_path *endpoint);

/* A new string, or NULL if the user has no token. */
om_status om_hub_token(char **token);

/* How long the hub may stay silent when asked about a file, and when sending one. */
long om_hub_query_seconds(void);
long om_hub_download_seconds(void);

/* A file of trusted certificates, or NULL for the system's. */
const char *om_hub_certificates(void);

#endif
