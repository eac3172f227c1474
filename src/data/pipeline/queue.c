#include "data/pipeline/queue.h"

#include "core/arithmetic.h"
#include "core/interrupt.h"
#include "core/memory.h"

static om_pending_batch *pending_at(om_batch_queue *queue, int index) {
    return &queue->ring[(queue->head + index) % queue->depth];
}

om_status om_queue_run(om_batch_queue *queue, int thread, const om_pending_batch *pending,
                       int32_t row, int64_t sample) {
    om_sample_job job = {.sample = sample,
                         .seed = queue->order->seed,
                         .epoch = pending->position.epoch,
                         .drawn_for = pending->batch->samples[row],
                         .batch = &pending->batch->view,
                         .row = row};
    int64_t place = om_place_of(queue->order, pending->position.batch, row);
    om_run_on(queue->order, &job.epoch, &place);
    return om_run_sample(queue->graph, &queue->benches[thread], &job);
}

/* Called with the lock, which it gives up meanwhile. Returns false if no sample was unclaimed. */
static bool run_next_sample(om_batch_queue *queue, int thread) {
    for (int i = 0; i < queue->length; i++) {
        om_pending_batch *pending = pending_at(queue, i);
        int32_t count = pending->batch->view.count;
        if (pending->claimed < count) {
            int32_t row = pending->claimed++;
            pthread_mutex_unlock(&queue->lock);
            om_position at = pending->position;
            int64_t sample =
                om_sample_at(queue->order, at.epoch, om_place_of(queue->order, at.batch, row));
            pending->batch->samples[row] = sample;
            pending->failed[row] = om_queue_run(queue, thread, pending, row, sample) != OM_OK;
            pthread_mutex_lock(&queue->lock);
            if (++pending->finished == count) {
                pthread_cond_signal(&queue->batch_finished);
            }
            return true;
        }
    }
    return false;
}

static bool work_ahead(void *job, int thread) {
    om_batch_queue *queue = job;
    pthread_mutex_lock(&queue->lock);
    bool ran = run_next_sample(queue, thread);
    pthread_mutex_unlock(&queue->lock);
    return ran;
}

static om_status schedule(om_batch_queue *queue) {
    const om_order *order = queue->order;
    om_position at = queue->unscheduled;
    int64_t first = at.batch * order->batch_size;
    int64_t size = om_epoch_size(order, at.epoch);
    int32_t count = (int32_t)om_min(order->batch_size, size - first);
    const om_stream_graph *graph = queue->graph;
    if (graph->input_count && graph->fed_count < (graph->dataset ? count : 1)) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "the inputs were fed %d samples for a batch of %d",
                       graph->fed_count, count);
    }
    count = graph->dataset ? count : graph->fed_count;
    om_pending_batch *pending = pending_at(queue, queue->length);
    OM_TRY(om_batch_take(&queue->store, queue->graph, om_own_rows(order, count), &pending->batch));
    bool fills = order->last_batch == OM_LAST_BATCH_FILL;
    int64_t past_shard = fills ? first + count - om_shard_size(order, at.epoch) : 0;
    pending->batch->view.padding = (int32_t)om_min(om_max(past_shard, 0), count);
    pending->position = at;
    pending->claimed = pending->finished = 0;
    queue->unscheduled = first + count < size ? (om_position){at.epoch, at.batch + 1}
                                              : (om_position){at.epoch + 1, 0};
    pthread_mutex_lock(&queue->lock);
    queue->length++;
    pthread_mutex_unlock(&queue->lock);
    return OM_OK;
}

/* Without memory for a later batch the queue is merely shorter. */
static om_status fill(om_batch_queue *queue) {
    om_status status = OM_OK;
    while (status == OM_OK && queue->length < queue->depth) {
        status = schedule(queue);
    }
    return queue->length ? OM_OK : status;
}

static void offer(om_batch_queue *queue, bool urgent) {
    if (queue->work.threads > 1) {
        om_background_offer(&queue->work, urgent);
    }
}

om_status om_queue_await(om_batch_queue *queue, om_pending_batch **oldest) {
    OM_TRY(fill(queue));
    om_pending_batch *pending = *oldest = pending_at(queue, 0);
    int32_t count = pending->batch->view.count;
    pthread_mutex_lock(&queue->lock);
    bool ready = pending->finished == count;
    pthread_mutex_unlock(&queue->lock);
    if (!ready) {
        offer(queue, true);
    }
    while (!ready) {
        OM_TRY(om_check_interrupt());
        pthread_mutex_lock(&queue->lock);
        if (pending->finished < count && !run_next_sample(queue, 0)) {
            pthread_cond_wait(&queue->batch_finished, &queue->lock);
        }
        ready = pending->finished == count;
        pthread_mutex_unlock(&queue->lock);
    }
    return OM_OK;
}

static om_owned_batch *remove_oldest(om_batch_queue *queue) {
    om_owned_batch *batch = pending_at(queue, 0)->batch;
    pthread_mutex_lock(&queue->lock);
    queue->head = (queue->head + 1) % queue->depth;
    queue->length--;
    pthread_mutex_unlock(&queue->lock);
    return batch;
}

om_owned_batch *om_queue_pop(om_batch_queue *queue) {
    om_owned_batch *batch = remove_oldest(queue);
    if (!queue->graph->input_count) {
        (void)fill(queue); /* om_queue_await tries again, and reports. */
        offer(queue, false);
    }
    return batch;
}

void om_queue_restart(om_batch_queue *queue, om_position position) {
    om_background_withdraw(&queue->work);
    while (queue->length) {
        om_batch_release(&remove_oldest(queue)->view);
    }
    queue->unscheduled = position;
}

static om_status equip(om_batch_queue *queue) {
    queue->benches = om_alloc((size_t)queue->work.threads, sizeof *queue->benches);
    queue->ring = queue->benches ? om_alloc((size_t)queue->depth, sizeof *queue->ring) : NULL;
    if (!queue->ring) {
        return OM_ERROR_MEMORY;
    }
    for (int i = 0; i < queue->depth; i++) {
        queue->ring[i].failed = om_alloc((size_t)queue->order->batch_size, sizeof(bool));
        if (!queue->ring[i].failed) {
            return OM_ERROR_MEMORY;
        }
    }
    for (int i = 0; i < queue->work.threads; i++) {
        OM_TRY(om_workbench_open(queue->graph, &queue->benches[i]));
    }
    return OM_OK;
}

om_status om_queue_create(const om_stream_graph *graph, const om_order *order, int threads,
                          int depth, om_batch_queue **queue) {
    om_batch_queue *made = om_alloc(1, sizeof *made);
    if (!made) {
        return OM_ERROR_MEMORY;
    }
    *made = (om_batch_queue){
        .graph = graph,
        .order = order,
        /* One batch is the caller's, and one may be until it has the next. */
        .store = {.batch_size = om_own_rows(order, order->batch_size), .capacity = depth + 2},
        .work = {.run = work_ahead, .job = made, .threads = threads},
        .depth = depth,
    };
    pthread_mutex_init(&made->lock, NULL);
    pthread_cond_init(&made->batch_finished, NULL);
    om_status status = equip(made);
    if (status != OM_OK) {
        om_queue_destroy(made);
        return status;
    }
    *queue = made;
    return OM_OK;
}

void om_queue_destroy(om_batch_queue *queue) {
    if (!queue) {
        return;
    }
    om_queue_restart(queue, (om_position){0});
    for (int i = 0; queue->ring && i < queue->depth; i++) {
        om_free(queue->ring[i].failed);
    }
    for (int i = 0; queue->benches && i < queue->work.threads; i++) {
        om_workbench_close(&queue->benches[i]);
    }
    om_batch_store_free(&queue->store);
    pthread_cond_destroy(&queue->batch_finished);
    pthread_mutex_destroy(&queue->lock);
    om_free(queue->ring);
    om_free(queue->benches);
    om_free(queue);
}
