/* What the files in a model's folder are called. */
#ifndef OM_FORMATS_FILE_NAMES_H
#define OM_FORMATS_FILE_NAMES_H

#define OM_WEIGHTS_FILE "model.safetensors"
#define OM_CONFIG_FILE "config.json"
#define OM_PREPROCESSOR_FILE "preprocessor_config.json"
#define OM_CHECKPOINT_FILE "checkpoint.safetensors"
#define OM_ONNX_FILE "model.onnx" /* What an imported model is saved as. */

#endif
