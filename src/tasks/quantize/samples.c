#include "tasks/quantize/samples.h"

#include "core/arithmetic.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/random.h"
#include "data/dataset.h"
#include "tasks/feed.h"

enum { USUAL_SAMPLES = 200 };

om_status om_progress_report(const om_progress *progress, const char *activity, int64_t done,
                             int64_t total) {
    return !progress->report || progress->report(activity, done, total, progress->user)
               ? OM_OK
               : OM_FAIL(OM_ERROR_CANCELLED, "%s was cancelled", activity);
}

static om_status choose(const om_sampling *sampling, om_dataset **chosen) {
    if (sampling->most < 0) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "the number of samples is %d", sampling->most);
    }
    int64_t all = om_dataset_describe(sampling->dataset)->samples;
    int64_t count = om_min(all, sampling->most ? sampling->most : USUAL_SAMPLES);
    int64_t *indices = om_alloc((size_t)count, sizeof *indices);
    if (!indices) {
        return OM_ERROR_MEMORY;
    }
    for (int64_t i = 0; i < count; i++) {
        indices[i] = om_random_permuted(sampling->seed, all, i);
    }
    om_status status = om_dataset_select(sampling->dataset, count, indices, NULL, chosen);
    om_free(indices);
    return status;
}

static om_status visit_batches(const om_sampling *sampling, om_pipeline *pipeline,
                               const char *activity, om_image_fn *visit, void *user) {
    int64_t total = om_pipeline_describe(pipeline)->samples;
    int64_t done = 0;
    for (;; done++) {
        om_batch *batch = NULL;
        OM_TRY(om_pipeline_next(pipeline, &batch));
        om_status status =
            om_progress_report(&sampling->progress, activity, batch ? done : total, total);
        if (!batch) {
            return status != OM_OK || done ? status
                                           : OM_FAIL(OM_ERROR_FORMAT, "%s: no image could be read",
                                                     om_dataset_describe(sampling->dataset)->name);
        }
        status = status == OM_OK ? visit(batch->outputs[OM_FEED_IMAGES], user) : status;
        om_batch_release(batch);
        OM_TRY(status);
    }
}

om_status om_visit_samples(const om_sampling *sampling, const char *activity, om_image_fn *visit,
                           void *user) {
    const om_model *model = sampling->model;
    om_feed feed = {.recipe = &model->classifier.preprocessing,
                    .options = OM_PIPELINE(.threads = model->device.threads),
                    .ignore_exif = !model->apply_exif,
                    .unlabelled = true};
    OM_TRY(choose(sampling, &feed.dataset));
    om_pipeline *pipeline = NULL;
    om_status status = om_feed_evaluation(&feed, &pipeline);
    if (status == OM_OK) {
        status = visit_batches(sampling, pipeline, activity, visit, user);
    }
    om_pipeline_destroy(pipeline);
    om_dataset_release(feed.dataset);
    return status;
}
