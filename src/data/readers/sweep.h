/* A pass over a data set: samples are read on all threads, and handed over in order. */
#ifndef OM_DATA_READERS_SWEEP_H
#define OM_DATA_READERS_SWEEP_H

#include "data/dataset.h"

typedef struct om_swept {
    int64_t index;
    om_sample sample;
    int32_t height, width; /* Once it has been checked. */
    uint8_t *encoded;      /* A file made of its pixels, which sample.bytes then is. */
} om_swept;

typedef enum om_sweep_depth {
    OM_SWEEP_LABELS,      /* Reads the records. */
    OM_SWEEP_IMAGES,      /* Also checks that their images decode. */
    OM_SWEEP_IMAGE_FILES, /* Also turns pixels into PNG files. */
} om_sweep_depth;

typedef struct om_sweep {
    const char *activity;
    om_sweep_depth depth;
    int64_t count;
    const int64_t *indices; /* NULL: from 0 up. */
    /* On the caller's thread, for each sample but the bad ones that the user skips. */
    om_status (*take)(const om_swept *swept, void *user);
    void *user;
} om_sweep;

om_status om_run_sweep(om_dataset *dataset, const om_sweep *sweep);

#endif
