/* Some of the values of an imported model's graph, computed for one image at a time. */
#ifndef OM_TASKS_IMPORTED_TRIAL_H
#define OM_TASKS_IMPORTED_TRIAL_H

#include "tasks/imported/inside.h"
#include "tasks/quantize/noise.h"

typedef struct om_tap {
    const char *value;
    bool to_channels_last; /* It is [N, C, H, W], and is wanted as [N, H, W, C]. */
} om_tap;

typedef struct om_taps {
    om_tap *items;
    int32_t count;
} om_taps;

/* Start with a zeroed one, and close it even if opening it failed. */
typedef struct om_trial {
    om_onnx_network *network;
    om_onnx_runner *runner;
    om_tensor **outputs; /* Of the latest run, one for each tap. */
    int32_t count;
    bool channels_last;
} om_trial;

/* document is a form of the model's own. layers is NULL, or as om_onnx_insert_qdq has it. */
om_status om_trial_open(om_trial *trial, const om_model *model, const om_onnx_document *document,
                        const om_qlayer *const *layers, om_taps taps);

/* image is [1, C, H, W] in OM_NHWC. */
om_status om_trial_run(om_trial *trial, om_tensor *image);

/* Adds what the latest runs of both gave for one tap, less its mean. */
void om_trials_compare(const om_trial *exact, const om_trial *noisy, int32_t tap,
                       om_powers *powers);

void om_trial_close(om_trial *trial);

#endif
