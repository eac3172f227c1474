/* Which samples a batch holds. It is a function of the position, so it keeps no state and takes no
 * memory, however many samples there are. */
#ifndef OM_DATA_PIPELINE_ORDER_H
#define OM_DATA_PIPELINE_ORDER_H

#include <ommat/pipeline.h>

/* More samples than any run takes. */
#define OM_ENDLESS (INT64_C(1) << 60)

/* The rows of each batch that one of several pipelines makes. */
typedef struct om_batch_part {
    int32_t first, count; /* A count of 0 means all. */
    bool paired; /* Half of them are the others' counterparts from the batch's end, for mixing. */
} om_batch_part;

typedef struct om_order {
    int64_t samples;
    uint64_t seed, shuffle_seed;
    int32_t batch_size;
    om_last_batch last_batch;
    om_reader_options reader; /* With at least one shard. */
    om_batch_part part;       /* Only with OM_LAST_BATCH_DROP. */
} om_order;

typedef struct om_position {
    int64_t epoch, batch;
} om_position;

/* Fails unless every epoch has a batch. */
om_status om_order_check(const om_order *order);

int64_t om_shard_size(const om_order *order, int64_t epoch);

/* An epoch's samples, with padding and without those dropped. */
int64_t om_epoch_size(const om_order *order, int64_t epoch);

int64_t om_epoch_batches(const om_order *order, int64_t epoch);

/* Of so many rows in a batch, those that this pipeline makes. */
static inline int32_t om_own_rows(const om_order *order, int32_t rows) {
    return order->part.count ? order->part.count : rows;
}

/* The place in its epoch of one of those. */
int64_t om_place_of(const om_order *order, int64_t batch, int32_t row);

/* Where OM_LAST_BATCH_RUN_ON takes a place past the end of its shard, moves both to there. */
void om_run_on(const om_order *order, int64_t *epoch, int64_t *place);

/* The sample at a place in an epoch's shard; past its end, the one that fills the batch. */
int64_t om_sample_at(const om_order *order, int64_t epoch, int64_t place);

#endif
