/* An int8 classifier as one safetensors file. */
#ifndef OM_FORMATS_INT8_FILE_H
#define OM_FORMATS_INT8_FILE_H

#include "core/path.h"
#include "formats/classifier.h"
#include "formats/safetensors.h"

/* The metadata that marks such a file and gives its format's version; and that with its config. */
#define OM_INT8_KEY "ommat_int8"
#define OM_INT8_VERSION "1"
#define OM_INT8_CONFIG_KEY "config"

static inline bool om_is_int8_file(const om_safetensors *file) {
    return json_object_get(file->metadata, OM_INT8_KEY) != NULL;
}

typedef struct om_int8_name {
    char text[32];
} om_int8_name;

/* Of a layer's "weight", "weight_scale" or "bias". */
om_int8_name om_int8_tensor_name(int32_t layer, const char *part);

/* The config, which states labels and preprocessing as timm's does. Messages give no path. */
om_status om_int8_read_config(const om_safetensors *file, json_t **config);

/* Fills in the classifier's layers, classes, name and input channels. Messages give no path. */
om_status om_int8_read_network(const om_safetensors *file, const json_t *config,
                               om_classifier *classifier);

/* The file that saving to path would write: a .safetensors or .onnx file, or in_folder in a folder.
 * Fails if that would replace anything but an int8 model, or hide any model, or if it cannot be
 * written. What an ONNX file would replace is for the caller to check. */
om_status om_int8_destination(const char *path, const char *in_folder, om_path *file);

om_status om_int8_write(const om_classifier *classifier, const om_path *file);

#endif
