/* Making batches ahead, a sample at a time, on idle workers and on the thread that waits. */
#ifndef OM_DATA_PIPELINE_QUEUE_H
#define OM_DATA_PIPELINE_QUEUE_H

#include "core/background.h"
#include "data/pipeline/batch.h"
#include "data/pipeline/order.h"

#include <pthread.h>

typedef struct om_pending_batch {
    om_position position;
    om_owned_batch *batch;
    bool *failed; /* For each sample. Why is found by running it again. */
    int32_t claimed, finished;
} om_pending_batch;

typedef struct om_batch_queue {
    const om_stream_graph *graph;
    const om_order *order;
    om_batch_store store;
    om_background work;
    om_workbench *benches;   /* One for each thread; the owner's is first. */
    om_position unscheduled; /* The first batch that is not in the ring. */

    pthread_mutex_t lock; /* Guards the ring. Only the owner adds and removes batches. */
    pthread_cond_t batch_finished;
    om_pending_batch *ring;
    int depth, head, length;
} om_batch_queue;

/* The graph and the order must outlive it. It starts at the first batch, when that is asked for. */
om_status om_queue_create(const om_stream_graph *graph, const om_order *order, int threads,
                          int depth, om_batch_queue **queue);
void om_queue_destroy(om_batch_queue *queue);

/* Forgets what was made ahead, and goes on from a batch that exists. */
void om_queue_restart(om_batch_queue *queue, om_position position);

/* Returns when every sample of the oldest batch has been run. It stays in the queue, after an
 * interrupt too. */
om_status om_queue_await(om_batch_queue *queue, om_pending_batch **oldest);

/* Hands the oldest batch's reference to the caller, and starts another in its place. */
om_owned_batch *om_queue_pop(om_batch_queue *queue);

/* Runs a sample into a row of a batch, with the random numbers of the one that the row is for. */
om_status om_queue_run(om_batch_queue *queue, int thread, const om_pending_batch *pending,
                       int32_t row, int64_t sample);

#endif
