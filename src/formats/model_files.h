/* From what a user calls a model to the files that hold it. */
#ifndef OM_FORMATS_MODEL_FILES_H
#define OM_FORMATS_MODEL_FILES_H

#include "core/path.h"

#include <ommat/model.h>

/* The configs lie beside the weights, if they exist at all. */
typedef struct om_model_files {
    om_path weights, config, preprocessor;
    om_path hub_ref; /* See om_hub_snapshot. Empty unless the model was named by a hub id. */
} om_model_files;

/* Whether name ends as a model's file does, in any format. */
bool om_has_model_suffix(const char *name);

/* name is a file, a folder or a hub id, which is downloaded if need be. */
om_status om_model_files_locate(const char *name, const om_model_options *options,
                                om_model_files *files);

#endif
