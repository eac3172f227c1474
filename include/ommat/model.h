/** Trained models: built-in image classifiers, and any graph imported from ONNX or Keras. Any
 *  number of threads may use one model at once. What needs a classifier refuses any other model. */
#ifndef OMMAT_MODEL_H
#define OMMAT_MODEL_H

#include <ommat/function.h>
#include <ommat/resnet.h>

/** A network with its weights, and any labels and preprocessing. */
typedef struct om_model om_model;

/** Reports a download; total is 0 if unknown. Returns false to cancel it. */
typedef bool om_download_fn(const char *file, uint64_t done, uint64_t total, void *user);

typedef struct om_model_options {
    size_t size;                     /**< Set by OM_MODEL. */
    const om_device_options *device; /**< NULL means all defaults. */
    om_download_fn *on_download;
    void *user;
    const char *labels_file; /**< One label a line, in place of the model's own. */
    const float *mean;       /**< Three values on a scale of 0 to 1, in place of the model's own. */
    const float *std;        /**< Likewise, and above 0. */
    int32_t image_size;      /**< The input's side, in place of the model's own. */
    int32_t ignore_exif;     /**< Non-zero: take pixels as stored, whatever their orientation. */
} om_model_options;

#define OM_MODEL(...) (&(om_model_options){.size = sizeof(om_model_options), __VA_ARGS__})

/** Loads a safetensors, ONNX or Keras file, a model folder, or a hub id such as
 *  "microsoft/resnet-50". */
OM_API om_status om_model_load(const char *name, const om_model_options *options, om_model **model);

/** Makes a built-in architecture with random weights. */
OM_API om_status om_model_create(const char *architecture, uint64_t seed,
                                 const om_model_options *options, om_model **model);

/** Writes a folder that om_model_load takes, in place of any model there: the weights as they are
 *  now, the class names and the preprocessing. timm loads it too or, if timm cannot build that
 *  network, transformers.
 *
 *  An int8 model is one file, for ommat alone. It replaces only another int8 model, and a name that
 *  ends in .safetensors or .onnx is taken for that file's. An imported model becomes model.onnx. */
OM_API om_status om_model_save(const om_model *model, const char *folder);

/** Writes one ONNX file, with the preprocessing and the class names as metadata. int8 layers lie
 *  between QuantizeLinear and DequantizeLinear. The model's own file is never replaced. */
OM_API om_status om_model_export(const om_model *model, const char *path);

/** Frees a model. NULL is allowed. */
OM_API void om_model_destroy(om_model *model);

/** What a model is. The model owns it, and later releases may add fields. */
typedef struct om_model_info {
    const char *architecture;
    const char *weights_file;  /**< NULL for random weights. */
    const char *preprocessing; /**< In words, for people. NULL if it takes no images. */
    int64_t weights_bytes;
    int64_t parameters;
    int32_t channels, height, width; /**< Of one preprocessed image; 0 if it takes none. */
    int32_t classes;                 /**< 0 unless it is an image classifier. */
    om_precision precision;          /**< OM_PRECISION_F32, or OM_PRECISION_INT8 if any layer is. */
    int32_t input_count, output_count;
    bool imported;       /**< From ONNX or Keras. */
    bool needs_contents; /**< Some shapes depend on the inputs' contents: see om_model_function. */
} om_model_info;

/** A model's architecture, sizes and precision. */
OM_API const om_model_info *om_model_describe(const om_model *model);

/** An input or an output. The model owns it, and later releases may add fields. */
typedef struct om_port_info {
    const char *name;
    const char *type;    /**< As the model declares it: "f32", "f16", "i32", "bool" and so on. */
    const int64_t *dims; /**< -1 where the model leaves one open. */
    int32_t rank;        /**< -1 if that is open too. */
    om_dtype dtype;      /**< Of the tensors that stand for it. */
} om_port_info;

/** Port number index in the model's order, or NULL past the last. */
OM_API const om_port_info *om_model_input(const om_model *model, int32_t index);
OM_API const om_port_info *om_model_output(const om_model *model, int32_t index);

/** Runs any model on a tensor for each input, of that port's dtype and sizes. Each output receives
 *  a new row-major tensor, which the caller releases; all are NULL on failure. The counts are the
 *  lengths of the lists, and must be the model's. */
OM_API om_status om_model_run(om_model *model, int input_count, om_tensor *const *inputs,
                              int output_count, om_tensor **outputs);

/** Fails, with the reason, unless the model is an image classifier. */
OM_API om_status om_model_check_classifier(const om_model *model);

/** The name of a class, or NULL if index is out of range. The model owns it. */
OM_API const char *om_model_label(const om_model *model, int32_t index);

/** A class's WordNet id, such as "n01440764", or NULL if the model has none. */
OM_API const char *om_model_wordnet_id(const om_model *model, int32_t index);

/** The compiled network, from the model's inputs to its outputs, which the model owns. A built-in
 *  one takes [N, C, H, W] of any N, H and W to logits [N, classes].
 *  Where shapes depend on contents, as in non-maximum suppression, there is none: it is NULL, and
 *  om_last_error() says so. */
OM_API om_function *om_model_function(om_model *model);

/** For om_function_profile alone: that function, or else the part of the network before shapes
 *  depend on contents. It is NULL, and om_last_error() says why, if there is no such part. */
OM_API om_function *om_model_compiled_part(om_model *model);

/** Applies the whole network in a context of your own. Fails as an op does; always, if shapes
 *  depend on contents. */
OM_API void om_model_apply(om_context *ctx, const om_model *model, int input_count,
                           om_value *const *inputs, int output_count, om_value **outputs);

/** Likewise takes a classifier from images [N, C, H, W] to logits [N, classes], whatever the order
 *  of its own input's axes, and without any softmax at its end. */
OM_API om_value *om_model_forward(om_context *ctx, const om_model *model, om_value *images);

/** A classifier as om_model_forward has it, which the model owns. Training it changes what the
 *  model predicts, never its file, and no other thread may use the model meanwhile. Tensors may be
 *  mapped read-only, and unaligned, until om_variable or om_assign first takes them. Nothing can be
 *  added to it: such a call returns NULL, and om_last_error() says so. An int8 model has none, and
 *  gives NULL in the same way. */
OM_API om_module *om_model_module(om_model *model);

/** Keeps a part from being trained: "backbone", which is all but the last layer; "stem"; a module
 *  such as "layer1" or "blocks.0"; or the parameters that match a glob. om_module_freeze thaws
 *  them. */
OM_API om_status om_model_freeze(om_model *model, const char *part);

/** Reads a JPEG, PNG, WebP or BMP file into a new tensor [1, C, H, W], resized and normalized as
 *  the model wants it. The layout is OM_NCHW. */
OM_API om_status om_model_preprocess(const om_model *model, const char *path, om_tensor **input);

/** A class, and its probability for one image. */
typedef struct om_prediction {
    int32_t index;
    float probability;
    const char *label; /**< The model owns it. */
} om_prediction;

/** Fills top with an image file's count likeliest classes, best first. count is from 1 to the
 *  model's number of classes. */
OM_API om_status om_classify_file(om_model *model, const char *path, int32_t count,
                                  om_prediction *top);

/** The same for the bytes of such a file. */
OM_API om_status om_classify_bytes(om_model *model, const void *bytes, size_t length, int32_t count,
                                   om_prediction *top);

#endif
