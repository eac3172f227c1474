/* Models from the Hugging Face hub, through its standard cache. */
#ifndef OM_FORMATS_HUB_HUB_H
#define OM_FORMATS_HUB_HUB_H

#include "core/path.h"

#include <ommat/model.h>

/* Whether name has the form owner/name, by the hub's rules. Such a name is safe in paths and URLs.
 */
bool om_is_hub_id(const char *name);

/* Whether address is that of a model's page or file on the hub's site, and if so of which. */
bool om_hub_id_in_address(const char *address, om_path *id);

/* Finds the folder that holds a model's files. Uses the network only if the cache lacks one.
 * Messages do not repeat the id, and allow that it was meant as a path.
 * Deleting the file ref makes the next call check the files and fetch the damaged ones. */
om_status om_hub_snapshot(const char *id, const om_model_options *options, om_path *snapshot,
                          om_path *ref);

#endif
