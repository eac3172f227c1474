/* A step on one of two ranks, whose partner is a stand-in with the same gradients. */
#include "group/group.h"
#include "support/tensors.h"
#include "tasks/feed.h"
#include "tasks/train/learner.h"

#include <unistd.h>

enum { MOST_CALLS = 256 };

static struct {
    int polls; /* There is one after each of the plan's steps. */
    int count;
    int polls_before[MOST_CALLS];
    int64_t floats[MOST_CALLS];
} seen;

static const char *twice(om_channel channel, om_wire_type type, const void *from, void *to,
                         int count, om_request *request) {
    (void)request;
    om_dtype dtype = type == OM_WIRE_TYPE_F64 ? OM_F64 : OM_F32;
    for (int i = 0; i < count; i++) {
        om_set_number(to, dtype, i, 2 * om_number_at(from, dtype, i));
    }
    if (channel == OM_GRADIENT_CHANNEL) {
        assert_in_range(seen.count, 0, MOST_CALLS - 1);
        seen.polls_before[seen.count] = seen.polls;
        seen.floats[seen.count++] = count;
    }
    return NULL;
}

static const char *no_letter(void *bytes, int count, int32_t *from) {
    (void)bytes, (void)count;
    seen.polls++;
    *from = -1;
    return NULL;
}

static const char *done_at_once(om_request *request, bool *done) {
    (void)request;
    *done = true;
    return NULL;
}

/* Returns the loss. */
static double take_step(om_model *model, om_group *group, int32_t passes) {
    om_tensor *outputs[] = {
        [OM_FEED_IMAGES] = random_tensor(&(dice){0}, OM_SHAPE(4, 3, 64, 64), OM_NHWC, -1, 1),
        [OM_FEED_LABELS] = NULL,
    };
    assert_ok(om_tensor_new_typed(&OM_SHAPE(4), OM_I64, OM_NCHW, &outputs[OM_FEED_LABELS]));
    const om_train_settings settings = {.optimizer = OM_OPTIMIZER_SGD, .head_rate_factor = 1};
    const om_spread spread = {.ranks = om_group_describe(group)->ranks, .passes = passes};
    om_learner learner = {0};
    om_tally tally;
    assert_ok(om_learner_open(model, &settings, group, &spread, &learner));
    assert_ok(om_learner_step(
        &learner, &(om_batch){.outputs = outputs, .output_count = 2, .count = 4}, 0, &tally));
    om_learner_close(&learner);
    om_tensor_release(outputs[OM_FEED_LABELS]);
    om_tensor_release(outputs[OM_FEED_IMAGES]);
    return tally.loss;
}

static void gradients_are_sent_while_the_backward_pass_goes_on(void **state) {
    (void)state;
    static const om_mpi partner = {.sum = twice, .receive = no_letter, .test = done_at_once};
    static char staging[2 * OM_STAGING_BYTES];
    om_group group = {.info = {.ranks = 2},
                      .mpi = &partner,
                      .thread = gettid(),
                      .staging = staging,
                      .left.started = INT64_MAX};
    om_model *model = NULL;
    assert_ok(om_model_create("resnet50", 0, NULL, &model));
    for (int32_t passes = 1; passes <= 2; passes++) {
        memset(&seen, 0, sizeof seen);
        double loss = take_step(model, &group, passes);
        assert_true(fabs(loss - take_step(model, NULL, passes)) < 1e-4 * loss);
        int64_t all = 0;
        int64_t early = 0; /* With a tenth of a pass to go. */
        for (int i = 0; i < seen.count; i++) {
            all += seen.floats[i];
            early +=
                seen.polls - seen.polls_before[i] > seen.polls / passes / 10 ? seen.floats[i] : 0;
        }
        int64_t parameters = om_model_describe(model)->parameters;
        assert_in_range(all, parameters, parameters + 1000);
        assert_in_range(early, all * 95 / 100, all);
    }
    om_model_destroy(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gradients_are_sent_while_the_backward_pass_goes_on)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
