/* What om_state_save and om_state_load do, for files that hold more. */
#ifndef OM_FORMATS_STATE_H
#define OM_FORMATS_STATE_H

#include "formats/safetensors.h"

#include <ommat/state.h>

/* metadata is an object of strings, or NULL. Messages name the file. */
om_status om_state_write(const om_module *module, const om_optimizer *optimizer, json_t *metadata,
                         const char *path);

/* Messages give the cause, but not the path. */
om_status om_state_read(const om_module *module, const om_optimizer *optimizer,
                        const om_safetensors *file);

#endif
