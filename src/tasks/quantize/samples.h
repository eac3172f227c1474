/* A bounded choice of a data set's images, preprocessed, one at a time. */
#ifndef OM_TASKS_QUANTIZE_SAMPLES_H
#define OM_TASKS_QUANTIZE_SAMPLES_H

#include "tasks/model.h"

#include <ommat/dataset.h>

typedef struct om_progress {
    om_dataset_progress_fn *report; /* Or NULL. */
    void *user;
} om_progress;

/* Fails if the user cancels. */
om_status om_progress_report(const om_progress *progress, const char *activity, int64_t done,
                             int64_t total);

typedef struct om_sampling {
    om_dataset *dataset;
    const om_model *model;
    int32_t most; /* 0 means the default. */
    uint64_t seed;
    om_progress progress;
} om_sampling;

/* image is [1, C, H, W] in OM_NHWC, and lasts until this returns. */
typedef om_status om_image_fn(om_tensor *image, void *user);

/* Visits the samples in a random order. Fails if none can be read. */
om_status om_visit_samples(const om_sampling *sampling, const char *activity, om_image_fn *visit,
                           void *user);

#endif
