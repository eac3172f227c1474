#include "data/pipeline/repair.h"

#include <stdio.h>
#include <string.h>

enum { RANDOM_STAND_INS = 16 };

/* Sets *bad if the sample fails and may be skipped. Whether it fails is never taken from what the
 * data set remembers, which a resumed run would not know. */
static om_status try_sample(om_batch_queue *queue, const om_pending_batch *pending, int32_t row,
                            int64_t sample, bool *bad) {
    om_status status = om_queue_run(queue, 0, pending, row, sample);
    *bad = status != OM_OK;
    if (*bad) {
        char message[OM_MESSAGE_BYTES]; /* The user's callback may change the last error. */
        (void)snprintf(message, sizeof message, "%s", om_last_error());
        om_dataset *dataset = queue->graph->dataset;
        if (!dataset || !om_dataset_skips(dataset, sample, status, message)) {
            return OM_FAIL(status, "%s", message);
        }
    }
    return OM_OK;
}

/* After a few random places it tries them all, so that it ends. */
static om_status replace(om_batch_queue *queue, om_pending_batch *pending, int32_t row) {
    const om_order *order = queue->order;
    int64_t epoch = pending->position.epoch;
    int64_t own_place = om_place_of(order, pending->position.batch, row);
    om_run_on(order, &epoch, &own_place);
    int64_t size = om_shard_size(order, epoch);
    om_draws draws = {
        .key = om_key_for(OM_FOR_STAND_IN, order->seed, epoch, pending->batch->samples[row])};
    int64_t place = 0;
    for (int64_t attempt = 0; attempt < RANDOM_STAND_INS + size; attempt++) {
        place = attempt < RANDOM_STAND_INS ? om_draw_below(&draws, size) : place + 1;
        int64_t sample = om_sample_at(order, epoch, place % size);
        bool bad = false;
        OM_TRY(try_sample(queue, pending, row, sample, &bad));
        if (!bad) {
            pending->batch->samples[row] = sample;
            pending->failed[row] = false;
            return OM_OK;
        }
    }
    return OM_FAIL(OM_ERROR_FORMAT, "%s: every sample is bad",
                   om_dataset_describe(queue->graph->dataset)->name);
}

static om_status leave_out(om_batch_queue *queue, const om_pending_batch *pending, int32_t good,
                           om_owned_batch **smaller) {
    om_owned_batch *all = pending->batch;
    om_owned_batch *kept = NULL;
    OM_TRY(om_batch_take(&queue->store, queue->graph, good, &kept));
    size_t to = 0;
    for (int32_t row = 0; row < all->view.count; row++) {
        if (pending->failed[row]) {
            continue;
        }
        for (int i = 0; i < queue->graph->output_count; i++) {
            if (all->separate[i]) {
                kept->separate[i][to] = om_tensor_retain(all->separate[i][row]);
                continue;
            }
            size_t bytes = om_output_bytes(queue->graph->outputs[i]);
            memcpy((char *)kept->outputs[i]->data + to * bytes,
                   (char *)all->outputs[i]->data + (size_t)row * bytes, bytes);
        }
        kept->view.padding += row >= all->view.count - all->view.padding;
        kept->samples[to++] = all->samples[row];
    }
    *smaller = kept;
    return OM_OK;
}

om_status om_repair_batch(om_batch_queue *queue, om_pending_batch *pending,
                          om_owned_batch **smaller) {
    *smaller = NULL;
    int32_t good = 0;
    for (int32_t row = 0; row < pending->batch->view.count; row++) {
        if (pending->failed[row]) {
            bool bad = false;
            OM_TRY(try_sample(queue, pending, row, pending->batch->samples[row], &bad));
            pending->failed[row] = bad;
        }
        if (pending->failed[row] && queue->order->reader.replace_bad) {
            OM_TRY(replace(queue, pending, row));
        }
        good += !pending->failed[row];
    }
    return good < pending->batch->view.count ? leave_out(queue, pending, good, smaller) : OM_OK;
}
