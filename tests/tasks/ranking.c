#include "tasks/ranking.h"

#include "core/random.h"
#include "support/test.h"

#include <float.h>
#include <math.h>

static void gives_softmax_probabilities_best_first(void **state) {
    (void)state;
    const float logits[] = {logf(2), logf(5), logf(3)};
    om_prediction top[2];
    assert_ok(om_rank_logits(logits, 3, 2, top));
    assert_int_equal(top[0].index, 1);
    assert_int_equal(top[1].index, 2);
    assert_float_equal(top[0].probability, 0.5, 1e-6);
    assert_float_equal(top[1].probability, 0.3, 1e-6);
}

static void keeps_order_where_probabilities_underflow(void **state) {
    (void)state;
    const float logits[] = {-FLT_MAX, FLT_MAX, 0};
    om_prediction top[3];
    assert_ok(om_rank_logits(logits, 3, 3, top));
    assert_true(top[0].index == 1 && top[1].index == 2 && top[2].index == 0);
    assert_true(top[0].probability == 1 && top[1].probability == 0);
}

static void breaks_ties_by_index(void **state) {
    (void)state;
    enum { CLASSES = 300 };
    float logits[CLASSES];
    for (int i = 0; i < CLASSES; i++) {
        logits[i] = (float)(om_random_bits(1, i) % 20);
    }
    om_prediction top[CLASSES];
    assert_ok(om_rank_logits(logits, CLASSES, CLASSES, top));
    double sum = top[0].probability;
    for (int i = 1; i < CLASSES; i++) {
        float gap = logits[top[i - 1].index] - logits[top[i].index];
        assert_true(gap > 0 || (gap == 0 && top[i - 1].index < top[i].index));
        sum += top[i].probability;
    }
    assert_true(fabs(sum - 1) < 1e-6);
}

static void refuses_logits_that_are_not_finite(void **state) {
    (void)state;
    const float bad[] = {NAN, INFINITY, -INFINITY};
    for (int i = 0; i < 3; i++) {
        om_prediction top;
        const float logits[] = {1, 2, bad[i]};
        assert_fails(om_rank_logits(logits, 3, 1, &top), OM_ERROR_FORMAT, "class 2 is not finite");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gives_softmax_probabilities_best_first),
        cmocka_unit_test(keeps_order_where_probabilities_underflow),
        cmocka_unit_test(breaks_ties_by_index),
        cmocka_unit_test(refuses_logits_that_are_not_finite),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
