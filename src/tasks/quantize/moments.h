/* How a layer's outputs vary, and how they go together. */
#ifndef OM_TASKS_QUANTIZE_MOMENTS_H
#define OM_TASKS_QUANTIZE_MOMENTS_H

#include "core/tensor.h"

/* Covariances are kept within each run of so many channels. */
enum { OM_CHANNEL_RUN = 64 };

/* Start with a zeroed one. All are sums until om_moments_finish. */
typedef struct om_moments {
    int64_t channels, images, samples;
    double *means;
    /* The rest come from a sample of each image's pixels. */
    double *sample_means;
    double (*covariances)[OM_CHANNEL_RUN]; /* Of a channel with those of its run, from itself on. */
    double neighbours;                     /* The correlation of a pixel with the next. */
} om_moments;

om_status om_moments_open(om_moments *moments, int64_t channels);

/* output is one image's, with its channels last. */
void om_moments_add(om_moments *moments, const om_tensor *output);

void om_moments_finish(om_moments *moments);
void om_moments_free(om_moments *moments);

#endif
