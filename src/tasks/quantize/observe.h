/* One pass of the float layers over the calibration images. */
#ifndef OM_TASKS_QUANTIZE_OBSERVE_H
#define OM_TASKS_QUANTIZE_OBSERVE_H

#include "tasks/quantize/histogram.h"
#include "tasks/quantize/image_set.h"
#include "tasks/quantize/moments.h"
#include "tasks/quantize/samples.h"

enum { OM_PROBES = 16 };

/* Of one layer's output. */
typedef struct om_statistics {
    om_histogram *histogram;
    om_moments moments;
} om_statistics;

typedef struct om_observations {
    om_statistics *layers;
    int32_t layer_count;
    om_image_set images;
    /* The last few images, on which trials are judged, as equalization is fitted to the first; and
     * the model's own logits for them, in f32. */
    om_tensor *probes[OM_PROBES], *logits[OM_PROBES];
    int32_t probe_count;
    bool varied; /* Whether any image was not of one colour. */
} om_observations;

/* Fails if an output is not finite, or if the images are blank. The caller frees seen, even on
 * failure. */
om_status om_observe(const om_qnet *net, const om_sampling *sampling,
                     const om_device_options *device, om_observations *seen);

/* Steps of that, for another observer: the one for each image, and the last. */
om_status om_observations_add_image(om_observations *seen, const om_tensor *image);
om_status om_observations_finish(om_observations *seen, const om_qnet *net,
                                 const om_sampling *sampling);

void om_observations_free(om_observations *seen);

#endif
