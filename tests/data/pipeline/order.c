/* Shuffling, shards and the last batch. */
#include "data/pipeline/order.h"
#include "core/arithmetic.h"
#include "data/pipeline/draws.h"
#include "support/test.h"

#include <math.h>

enum { MOST = 1100 };

static om_order shuffled(int64_t samples) {
    return (om_order){
        .samples = samples, .batch_size = 1, .reader = {.shuffle = 1, .num_shards = 1}};
}

static void check_epoch(om_order order, int64_t epoch) {
    int seen[MOST] = {0};
    int64_t shards = order.reader.num_shards;
    int64_t first_batches = om_epoch_batches(&order, epoch);
    for (; order.reader.shard_id < shards; order.reader.shard_id++) {
        order.shuffle_seed += order.reader.any_seed != 0;
        int64_t own = om_shard_size(&order, epoch);
        int64_t size = om_epoch_size(&order, epoch);
        assert_in_range(own, order.samples / shards, om_ceil_div(order.samples, shards));
        for (int64_t place = 0; place < own; place++) {
            seen[om_sample_at(&order, epoch, place)]++;
        }
        assert_int_equal(om_sample_at(&order, epoch, own),
                         om_sample_at(&order, epoch, order.reader.repeat_last ? own - 1 : 0));
        if (order.last_batch == OM_LAST_BATCH_PARTIAL) {
            assert_int_equal(size, own);
        } else {
            int64_t change = order.last_batch == OM_LAST_BATCH_FILL ? size - own : own - size;
            assert_in_range(change, 0, order.batch_size);
            assert_int_equal(size, first_batches * order.batch_size);
        }
    }
    for (int64_t i = 0; i < order.samples; i++) {
        assert_int_equal(seen[i], 1);
    }
}

static void the_shards_hold_each_sample_once(void **state) {
    (void)state;
    om_draws draws = {0};
    for (int trial = 0; trial < 240; trial++) {
        om_order order = {.shuffle_seed = (uint64_t)trial,
                          .last_batch = (om_last_batch)(trial % 3)};
        order.samples = 1 + om_draw_below(&draws, trial % 5 ? 40 : MOST);
        order.batch_size = 1 + (int32_t)om_draw_below(&draws, 9);
        order.reader.num_shards = 1 + (int32_t)om_draw_below(&draws, om_min(order.samples, 6));
        order.reader.shuffle = trial & 1;
        order.reader.stick_to_shard = trial & 2;
        order.reader.any_seed = trial & 4;
        order.reader.repeat_last = trial & 8;
        check_epoch(order, om_draw_below(&draws, 10));
    }
}

/* DALI's bounds, and its move to the next shard. */
static void shards_move_on_unless_they_stick(void **state) {
    (void)state;
    om_order order = {.samples = 10, .batch_size = 1, .reader = {.shard_id = 2, .num_shards = 4}};
    static const int64_t starts[] = {5, 7, 0, 2, 5};
    for (int64_t epoch = 0; epoch < 5; epoch++) {
        order.reader.stick_to_shard = order.reader.shuffle = 0;
        assert_int_equal(om_sample_at(&order, epoch, 0), starts[epoch]);
        order.reader.stick_to_shard = order.reader.shuffle = 1;
        assert_int_equal(om_sample_at(&order, epoch, 0) + om_sample_at(&order, epoch, 1), 5 + 6);
    }
}

static void running_on_joins_the_epochs(void **state) {
    (void)state;
    for (int trial = 0; trial < 8; trial++) {
        om_order apart = {.samples = 11, .batch_size = 4};
        apart.reader = (om_reader_options){.shard_id = 1,
                                           .num_shards = 3,
                                           .shuffle = trial & 1,
                                           .stick_to_shard = trial & 2,
                                           .any_seed = trial & 4};
        om_order joined = apart;
        joined.last_batch = OM_LAST_BATCH_RUN_ON;
        int64_t taken = 0;
        for (int64_t epoch = 2; epoch < 12; epoch++) {
            for (int64_t place = 0; place < om_shard_size(&apart, epoch); place++) {
                assert_int_equal(om_sample_at(&joined, 2, taken++),
                                 om_sample_at(&apart, epoch, place));
            }
        }
    }
}

static double chi_squared(const int *counts, int cells, double expected) {
    double sum = 0;
    for (int i = 0; i < cells; i++) {
        sum += pow(counts[i] - expected, 2) / expected;
    }
    return sum;
}

/* The limits are exceeded by chance once in 10,000 times. */
static void every_order_is_as_likely(void **state) {
    (void)state;
    int orders[24] = {0};
    om_order few = shuffled(4);
    for (int64_t epoch = 0; epoch < 2400; epoch++) {
        int64_t a = om_sample_at(&few, epoch, 0);
        int64_t b = om_sample_at(&few, epoch, 1);
        bool rises = om_sample_at(&few, epoch, 2) < om_sample_at(&few, epoch, 3);
        orders[a * 6 + (b - (b > a)) * 2 + rises]++;
    }
    assert_true(chi_squared(orders, 24, 100) < 57.1);

    /* Data sorted by class: which tenth follows which. */
    int pairs[100] = {0};
    om_order many = shuffled(INT64_C(50000000000));
    for (int64_t place = 0; place < 20000; place += 2) {
        pairs[om_sample_at(&many, 0, place) * 10 / many.samples * 10 +
              om_sample_at(&many, 0, place + 1) * 10 / many.samples]++;
    }
    assert_true(chi_squared(pairs, 100, 100) < 160.1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_shards_hold_each_sample_once),
        cmocka_unit_test(shards_move_on_unless_they_stick),
        cmocka_unit_test(running_on_joins_the_epochs),
        cmocka_unit_test(every_order_is_as_likely),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
