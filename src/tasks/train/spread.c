#include "tasks/train/spread.h"

#include "core/arithmetic.h"
#include "core/error.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>

om_status om_spread_from_options(const om_train_options *options, om_train_settings *settings,
                                 om_spread *spread) {
    if (options->accumulate < 0 || options->accumulate > OM_LARGEST_BATCH) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "accumulate must be from 1 to %d, not %d",
                       OM_LARGEST_BATCH, options->accumulate);
    }
    if ((unsigned)options->wire > OM_PRECISION_BF16) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "gradients are sent in f32 or in bf16");
    }
    *spread = (om_spread){om_group_describe(options->group)->ranks,
                          options->accumulate,
                          options->batch_size,
                          options->sync_batch_norm > 0,
                          options->sync_batch_norm != 0,
                          options->wire};
    settings->batch = NAN;
    return OM_OK;
}

om_status om_spread_begin(om_spread *spread, om_train_settings *settings) {
    spread->passes = (int32_t)om_max(spread->passes, 1);
    double whole = (double)spread->batch * (double)om_spread_pieces(spread);
    settings->batch = spread->batch ? whole : NAN;
    return whole <= OM_LARGEST_BATCH
               ? OM_OK
               : OM_FAIL(OM_ERROR_LIMIT, "%" PRId64 " batches of %d make a step of more than %d",
                         om_spread_pieces(spread), spread->batch, OM_LARGEST_BATCH);
}

static om_status read_stored(const json_t *stored, int32_t whole, om_spread *before) {
    json_int_t numbers[] = {1, 1, whole};
    int pools = 0;
    int halves = 0;
    errno = 0;
    bool sound = !stored || json_unpack((json_t *)stored, "{sI sI sI sb sb}", "ranks", &numbers[0],
                                        "accumulate", &numbers[1], "batch", &numbers[2],
                                        "sync_batch_norm", &pools, "bf16_wire", &halves) == 0;
    for (size_t i = 0; i < OM_COUNT(numbers); i++) {
        sound = sound && numbers[i] >= 1 && numbers[i] <= OM_LARGEST_BATCH;
    }
    *before = (om_spread){(int32_t)numbers[0],
                          (int32_t)numbers[1],
                          (int32_t)numbers[2],
                          pools,
                          true,
                          halves ? OM_PRECISION_BF16 : OM_PRECISION_F32};
    return sound ? OM_OK
                 : om_unless_out_of_memory(
                       OM_FAIL(OM_ERROR_FORMAT, "the checkpoint's spread is damaged"));
}

om_status om_spread_inherit(const json_t *stored, const om_train_settings *settings,
                            om_spread *spread) {
    int32_t whole = (int32_t)settings->batch;
    om_spread before;
    OM_TRY(read_stored(stored, whole, &before));
    spread->pools_statistics =
        spread->pooling_given ? spread->pools_statistics : before.pools_statistics;
    spread->wire = spread->wire ? spread->wire : before.wire;
    if (!spread->passes) { /* So that batch norm goes on seeing as many samples at once. */
        bool adds_up = (int64_t)spread->batch * spread->ranks * before.passes == whole;
        spread->passes = spread->pools_statistics || adds_up
                             ? before.passes
                             : (int32_t)om_ceil_div(om_spread_pieces(&before), spread->ranks);
    }
    int64_t asked = spread->batch * om_spread_pieces(spread);
    if (spread->batch && spread->batch != before.batch && asked != whole) {
        char texts[2][24];
        (void)snprintf(texts[0], sizeof texts[0], "%" PRId64, asked);
        (void)snprintf(texts[1], sizeof texts[1], "%d", whole);
        return om_refuse_change(asked == spread->batch ? "--batch"
                                                       : "the batch of all ranks and passes",
                                texts[0], texts[1]);
    }
    spread->batch = before.batch;
    return OM_OK;
}

om_status om_spread_check(const om_spread *spread, const om_train_settings *settings,
                          int32_t batch) {
    int64_t pieces = om_spread_pieces(spread);
    if (batch < pieces) {
        return OM_FAIL(OM_ERROR_ARGUMENT,
                       "a step's %d samples are too few for %" PRId64 " ranks and passes", batch,
                       pieces);
    }
    /* A rank has both samples of each pair that is mixed. */
    bool pairs = spread->ranks > 1 && (settings->mixup > 0 || settings->cutmix > 0);
    int32_t least_of_a_rank = pairs ? batch / 2 / spread->ranks * 2 : batch / spread->ranks;
    if (least_of_a_rank < spread->passes) {
        return OM_FAIL(OM_ERROR_ARGUMENT,
                       "mixup and cutmix take samples in pairs, and a step's %d are too few for "
                       "%" PRId64 " ranks and passes",
                       batch, pieces);
    }
    int32_t seen_at_once =
        least_of_a_rank / spread->passes * (spread->pools_statistics ? spread->ranks : 1);
    return seen_at_once > 1 || settings->keep_statistics > 0
               ? OM_OK
               : OM_FAIL(OM_ERROR_ARGUMENT,
                         "batch norm needs batches of two or more to update its statistics");
}

static json_t *unless_zero(int32_t count) {
    return count ? json_integer(count) : json_null();
}

json_t *om_spread_to_json(const om_spread *spread) {
    return json_pack("{si so so sb sb}", "ranks", spread->ranks, "accumulate",
                     unless_zero(spread->passes), "batch", unless_zero(spread->batch),
                     "sync_batch_norm", spread->pools_statistics, "bf16_wire",
                     spread->wire == OM_PRECISION_BF16);
}
