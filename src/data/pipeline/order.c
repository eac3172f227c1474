#include "data/pipeline/order.h"

#include "core/arithmetic.h"
#include "core/error.h"
#include "core/random.h"
#include "data/pipeline/draws.h"

#include <inttypes.h>

static bool moves_on(const om_reader_options *reader) {
    return !reader->shuffle && !reader->stick_to_shard;
}

static int64_t shard_of(const om_order *order, int64_t epoch) {
    const om_reader_options *reader = &order->reader;
    int64_t moves = moves_on(reader) ? epoch % reader->num_shards : 0;
    return (reader->shard_id + moves) % reader->num_shards;
}

static int64_t shard_start(const om_order *order, int64_t shard) {
    return om_part_start(order->samples, shard, order->reader.num_shards);
}

int64_t om_shard_size(const om_order *order, int64_t epoch) {
    int64_t shard = shard_of(order, epoch);
    return shard_start(order, shard + 1) - shard_start(order, shard);
}

int64_t om_epoch_size(const om_order *order, int64_t epoch) {
    int64_t shards = order->reader.num_shards;
    if (order->last_batch == OM_LAST_BATCH_FILL) {
        return om_round_up(om_ceil_div(order->samples, shards), order->batch_size);
    }
    if (order->last_batch == OM_LAST_BATCH_DROP) {
        return order->samples / shards / order->batch_size * order->batch_size;
    }
    return order->last_batch == OM_LAST_BATCH_RUN_ON ? OM_ENDLESS : om_shard_size(order, epoch);
}

int64_t om_epoch_batches(const om_order *order, int64_t epoch) {
    return om_ceil_div(om_epoch_size(order, epoch), order->batch_size);
}

int64_t om_place_of(const om_order *order, int64_t batch, int32_t row) {
    const om_batch_part *part = &order->part;
    bool from_end = part->paired && 2 * row >= part->count;
    int32_t start = from_end ? order->batch_size - part->first - part->count : part->first;
    return batch * order->batch_size + start + row;
}

om_status om_order_check(const om_order *order) {
    const om_reader_options *reader = &order->reader;
    if (reader->shard_id < 0 || reader->shard_id >= reader->num_shards) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "there is no shard %d of %d", reader->shard_id,
                       reader->num_shards);
    }
    if (order->samples < reader->num_shards) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "%" PRId64 " samples are too few for %d shards",
                       order->samples, reader->num_shards);
    }
    if (om_epoch_size(order, 0) == 0) {
        return OM_FAIL(OM_ERROR_ARGUMENT,
                       "%" PRId64 " samples do not fill one batch of %d, and it would be dropped",
                       order->samples / reader->num_shards, order->batch_size);
    }
    return OM_OK;
}

void om_run_on(const om_order *order, int64_t *epoch, int64_t *place) {
    if (order->last_batch != OM_LAST_BATCH_RUN_ON) {
        return;
    }
    bool moves = moves_on(&order->reader);
    int64_t round = moves ? order->samples : om_shard_size(order, *epoch);
    *epoch += *place / round * (moves ? order->reader.num_shards : 1);
    for (*place %= round; *place >= om_shard_size(order, *epoch); ++*epoch) {
        *place -= om_shard_size(order, *epoch);
    }
}

int64_t om_sample_at(const om_order *order, int64_t epoch, int64_t place) {
    const om_reader_options *reader = &order->reader;
    uint64_t seed = order->shuffle_seed;
    om_run_on(order, &epoch, &place);
    int64_t shard = shard_of(order, epoch);
    int64_t start = shard_start(order, shard);
    int64_t size = om_shard_size(order, epoch);
    place = reader->repeat_last ? om_min(place, size - 1) : place % size;
    if (!reader->shuffle) {
        return start + place;
    }
    if (!reader->stick_to_shard && !reader->any_seed) {
        return om_random_permuted(om_key_for(OM_FOR_ORDER, seed, epoch, 0), order->samples,
                                  start + place);
    }
    place = start + om_random_permuted(om_key_for(OM_FOR_ORDER, seed, epoch, shard), size, place);
    uint64_t deal = om_key_for(OM_FOR_DEALING, 0, reader->stick_to_shard ? 0 : epoch, 0);
    return reader->any_seed ? om_random_permuted(deal, order->samples, place) : place;
}
