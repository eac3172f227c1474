/* Taking a built pipeline's batches, feeding it, and seeking in it. */
#include "core/clock.h"
#include "core/memory.h"
#include "data/pipeline/pipeline.h"
#include "data/pipeline/repair.h"

#include <inttypes.h>

static const int64_t last_epoch = INT64_MAX / 2;

static om_status check_built(const om_pipeline *pipeline) {
    OM_TRY(om_pipeline_check_usable(pipeline));
    return pipeline->queue ? OM_OK : OM_FAIL(OM_ERROR_ARGUMENT, "the pipeline is not built yet");
}

/* Forgets what was made ahead. */
static void restart_at(om_pipeline *pipeline, int64_t epoch, int64_t batch) {
    bool within = batch < om_epoch_batches(&pipeline->order, epoch);
    om_queue_restart(pipeline->queue,
                     within ? (om_position){epoch, batch} : (om_position){epoch + 1, 0});
    om_pipeline_move_to(pipeline, epoch, batch);
}

om_status om_pipeline_feed(om_pipeline *pipeline, int32_t count, om_tensor *const *samples) {
    OM_TRY(check_built(pipeline));
    om_stream_graph *graph = &pipeline->graph;
    if (!graph->input_count) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "the pipeline has no input");
    }
    if (count < 1 || count > pipeline->options.batch_size) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "a batch has from 1 to %d samples, not %d",
                       pipeline->options.batch_size, count);
    }
    int total = graph->input_count * count;
    for (int i = 0; i < total; i++) {
        if (!samples || !samples[i] || samples[i]->layout != OM_NCHW) {
            return OM_FAIL(OM_ERROR_ARGUMENT, "sample %d of input %d is not a row-major tensor",
                           i % count, i / count);
        }
    }
    om_tensor **fed = om_alloc((size_t)total, sizeof(om_tensor *));
    if (!fed) {
        return OM_ERROR_MEMORY;
    }
    for (int i = 0; i < total; i++) {
        fed[i] = om_tensor_retain(samples[i]);
    }
    restart_at(pipeline, pipeline->info.epoch, pipeline->info.batch);
    om_streams_forget_fed(graph);
    graph->fed = fed;
    graph->fed_count = count;
    return OM_OK;
}

/* Gives NULL if every sample of the batch was left out. */
static om_status take_batch(om_pipeline *pipeline, om_batch **batch) {
    om_pending_batch *pending = NULL;
    om_owned_batch *smaller = NULL;
    OM_TRY(om_queue_await(pipeline->queue, &pending));
    OM_TRY(om_repair_batch(pipeline->queue, pending, &smaller));
    om_owned_batch *taken = om_queue_pop(pipeline->queue);
    om_streams_forget_fed(&pipeline->graph);
    pipeline->info.batch++;
    if (smaller) {
        om_batch_release(&taken->view);
        taken = smaller;
    }
    if (taken->view.count == 0) {
        om_batch_release(&taken->view);
        return OM_OK;
    }
    uint64_t key =
        om_key_for(OM_FOR_BATCH, pipeline->order.seed, pipeline->info.epoch,
                   om_sample_at(&pipeline->order, pipeline->info.epoch,
                                (pipeline->info.batch - 1) * pipeline->order.batch_size));
    om_finish_batch(&pipeline->graph, key, taken->outputs, taken->view.count,
                    pipeline->options.threads);
    *batch = &taken->view;
    return OM_OK;
}

om_status om_pipeline_next(om_pipeline *pipeline, om_batch **batch) {
    if (!batch) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "om_pipeline_next: batch is NULL");
    }
    *batch = NULL;
    OM_TRY(check_built(pipeline));
    om_pipeline_info *info = &pipeline->info;
    double start = om_now_ms();
    om_status status = OM_OK;
    while (status == OM_OK && !*batch && info->batch < info->batches) {
        status = take_batch(pipeline, batch);
    }
    if (status == OM_OK && !*batch) {
        om_pipeline_move_to(pipeline, info->epoch + 1, 0);
    }
    info->waited_seconds += (om_now_ms() - start) / 1000;
    return status;
}

const om_pipeline_info *om_pipeline_describe(const om_pipeline *pipeline) {
    return pipeline ? &pipeline->info : NULL;
}

om_status om_pipeline_seek(om_pipeline *pipeline, int64_t epoch, int64_t batch) {
    OM_TRY(check_built(pipeline));
    if (epoch < 0 || epoch > last_epoch) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "there is no epoch %" PRId64, epoch);
    }
    int64_t batches = om_epoch_batches(&pipeline->order, epoch);
    if (batch < 0 || batch > batches) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "cannot go to batch %" PRId64 " of an epoch of %" PRId64,
                       batch, batches);
    }
    if (epoch != pipeline->info.epoch || batch != pipeline->info.batch) {
        restart_at(pipeline, epoch, batch);
    }
    return OM_OK;
}
