/* Batches, and using their memory again. */
#ifndef OM_DATA_PIPELINE_BATCH_H
#define OM_DATA_PIPELINE_BATCH_H

#include "data/pipeline/graph.h"

typedef struct om_owned_batch {
    om_batch view; /* First, so that om_batch_release finds the rest. */
    atomic_int references;
    om_tensor *outputs[OM_MAX_OUTPUTS];
    om_tensor **separate[OM_MAX_OUTPUTS];
    int64_t samples[];
} om_owned_batch;

/* Keeps a reference to a few full batches. Start with the last two fields zeroed. */
typedef struct om_batch_store {
    int32_t batch_size;
    int capacity;
    om_owned_batch **kept; /* The most recently taken last. */
    int kept_count;
} om_batch_store;

/* A batch of count samples, with leftover contents, of which nobody else holds any part. */
om_status om_batch_take(om_batch_store *store, const om_stream_graph *graph, int32_t count,
                        om_owned_batch **batch);

void om_batch_store_free(om_batch_store *store);

#endif
