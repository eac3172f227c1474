/* Models that come from ONNX or Keras files, and writing any model as ONNX. A build without
 * OMMAT_ONNX has imported/disabled.c in place of the rest of that folder. */
#ifndef OM_TASKS_IMPORTED_H
#define OM_TASKS_IMPORTED_H

#include "core/error.h"
#include "core/path.h"
#include "formats/classifier.h"
#include "formats/importers.h"

#include <ommat/quantize.h>

#include <pthread.h>

/* The module that holds an imported classifier's last weight and bias. */
#define OM_IMPORTED_HEAD "last_layer"

typedef struct om_imported {
    struct om_onnx_network *network;
    struct om_onnx_runner *runner; /* NULL for a classifier, which om_imported_apply serves. */
    om_port_info *ports;           /* The inputs, and then the outputs. */
    int32_t input_count, output_count;
    int64_t parameters;
    bool is_quantized, needs_contents;
    bool channels_last;  /* Of its images, if it takes any. */
    bool one_by_one;     /* A classifier's graph is bound to a batch of one, or mixes its images. */
    const char *softmax; /* The op, if its input is one more output of the network. */
    om_shape scores;     /* A classifier's output for one image. */
    char no_classifier[OM_MESSAGE_BYTES / 2]; /* Why not. */
    pthread_mutex_t storing;
} om_imported;

/* Fills in a classifier too: its preprocessing if the model takes one batch of images, its classes
 * if it scores them, and its module if that is in float. The caller frees both, even on failure. */
om_status om_imported_load(const char *path, const om_importer *format,
                           const om_model_options *options, om_imported **imported,
                           om_classifier *classifier);

void om_imported_free(om_imported *imported); /* NULL is allowed. */

/* As om_model_apply and om_model_forward. */
void om_imported_apply(om_context *ctx, const om_imported *imported, om_value *const *inputs,
                       om_value **outputs);
om_value *om_imported_logits(om_context *ctx, const om_imported *imported, om_value *images,
                             om_mode mode);

/* For a model that has a runner. */
om_status om_imported_run(om_imported *imported, om_tensor *const *inputs, om_tensor **outputs);
om_function *om_imported_function(om_imported *imported);

/* As om_classifier_replace_head. */
om_status om_imported_replace_head(om_model *model, int32_t classes, char **labels,
                                   char **wordnet_ids);

/* Fails unless path is fit for an export of the model, which stays as it is. */
om_status om_check_export(const om_model *model, const char *path);

/* om_model_export, without those checks. */
om_status om_write_export(const om_model *model, const om_path *file);

/* om_check_export, and fails too if it would replace anything but an int8 model. */
om_status om_check_int8_export(const om_model *model, const om_path *file);

/* A new model of these layers, with the input and the output of like, an imported classifier. */
om_status om_imported_of_layers(const om_model *like, const om_qnet *net, om_model **model);

/* om_model_quantize for any imported graph of images, without saving it. The caller destroys the
 * result, even on failure. */
struct om_sampling;
om_status om_imported_quantize(const struct om_sampling *sampling,
                               const om_quantize_options *options, om_model **int8);

#endif
