/* Which network a model's weights and its config.json hold. config may be NULL. */
#ifndef OM_FORMATS_STORED_NETWORK_H
#define OM_FORMATS_STORED_NETWORK_H

#include "formats/config.h"
#include "formats/model_files.h"
#include "formats/weights.h"

/* Refuses a model that does not compute what one of nn/network.h does. Needs no weights. */
om_status om_config_check_supported(const json_t *config);

/* Reads and builds it. Messages name the file at fault. */
om_status om_network_read(const om_safetensors *file, const json_t *config,
                          const om_model_files *paths, om_network *network, om_module **net);

#endif
