#include "data/readers/sweep.h"

#include "core/arithmetic.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/pool.h"
#include "data/encode.h"
#include "data/readers/handle.h"

#include <stdio.h>

/* More would even out the threads' loads, but each holds a file. */
enum { SLOTS_PER_THREAD = 16 };

typedef struct slot {
    om_swept swept;
    om_status status;
    char message[OM_MESSAGE_BYTES];
} slot;

typedef struct sweep_round {
    om_dataset *dataset;
    om_sweep_depth depth;
    slot *slots;
} sweep_round;

static om_status check_image(om_swept *swept, om_sweep_depth depth) {
    om_sample *sample = &swept->sample;
    om_image image = sample->pixels;
    if (sample->bytes) {
        OM_TRY(om_image_decode(sample->bytes, sample->length, 3, false, &image));
    }
    swept->height = image.height;
    swept->width = image.width;
    if (sample->bytes) {
        om_image_free(&image);
    } else if (depth == OM_SWEEP_IMAGE_FILES) {
        om_free(swept->encoded);
        OM_TRY(om_image_encode_png(&image, &swept->encoded, &sample->length));
        sample->bytes = swept->encoded;
    }
    return OM_OK;
}

static om_status read_sample(const sweep_round *job, om_swept *swept) {
    if (job->depth == OM_SWEEP_LABELS) {
        return om_read_contents(job->dataset, swept->index, &swept->sample);
    }
    OM_TRY(om_dataset_read(job->dataset, swept->index, &swept->sample));
    return om_blame_sample(check_image(swept, job->depth), job->dataset, swept->index);
}

static void fill_slot(void *argument, int64_t task, int thread) {
    (void)thread;
    const sweep_round *job = argument;
    slot *each = &job->slots[task];
    each->status = read_sample(job, &each->swept);
    if (each->status != OM_OK) {
        snprintf(each->message, sizeof each->message, "%s", om_last_error());
    }
}

static om_status run_round(sweep_round *job, const om_sweep *sweep, int64_t first, int64_t count) {
    om_dataset *dataset = job->dataset;
    for (int64_t i = 0; i < count; i++) {
        job->slots[i].swept.index = sweep->indices ? sweep->indices[first + i] : first + i;
    }
    om_parallel(dataset->whole->options.threads, count, fill_slot, job);
    for (const slot *each = job->slots; each < job->slots + count; each++) {
        if (each->status == OM_OK) {
            OM_TRY(sweep->take(&each->swept, sweep->user));
        } else if (!om_dataset_skips(dataset, each->swept.index, each->status, each->message)) {
            return OM_FAIL(each->status, "%s", each->message);
        }
    }
    return om_report_progress(dataset, sweep->activity, first + count, sweep->count);
}

om_status om_run_sweep(om_dataset *dataset, const om_sweep *sweep) {
    int64_t slots = (int64_t)dataset->whole->options.threads * SLOTS_PER_THREAD;
    sweep_round job = {dataset, sweep->depth, om_alloc((size_t)slots, sizeof(slot))};
    if (!job.slots) {
        return OM_ERROR_MEMORY;
    }
    om_status status = OM_OK;
    for (int64_t first = 0; status == OM_OK && first < sweep->count; first += slots) {
        status = run_round(&job, sweep, first, om_min(slots, sweep->count - first));
    }
    for (int64_t i = 0; i < slots; i++) {
        om_sample_free(&job.slots[i].swept.sample);
        om_free(job.slots[i].swept.encoded);
    }
    om_free(job.slots);
    return status;
}
