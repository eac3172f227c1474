#include "tasks/train_defaults.h"

#include "core/arithmetic.h"

#include <math.h>

enum {
    SMALL_SIDE = 64,
    SMALLEST_BATCH = 16,
    STEPS_WORTH_A_LARGER_BATCH = 50,
    FEWEST_FOR_STATISTICS = 8,
    FINE_TUNING_STEPS = 45,
    FEWEST_EPOCHS = 3,
    MOST_EPOCHS = 30,
};

static void choose(double *setting, double value) {
    *setting = isnan(*setting) ? value : *setting;
}

void om_choose_holdout(bool has_validation, om_train_settings *settings) {
    choose(&settings->holdout, has_validation ? 0 : 0.1);
}

int32_t om_batch_size_for(const om_train_settings *settings, int64_t samples) {
    return (int32_t)om_min((int64_t)settings->batch, samples);
}

static void choose_length(const om_train_case *given, om_train_settings *settings) {
    int64_t batch = given->side <= SMALL_SIDE ? 128 : 32;
    while (batch > SMALLEST_BATCH && given->samples / batch < STEPS_WORTH_A_LARGER_BATCH) {
        batch /= 2;
    }
    choose(&settings->batch, (double)batch);
    int64_t steps = given->samples / om_batch_size_for(settings, given->samples);
    int64_t epochs = om_max(om_ceil_div(FINE_TUNING_STEPS, steps), FEWEST_EPOCHS);
    choose(&settings->epochs,
           (double)(given->pretrained ? om_min(epochs, MOST_EPOCHS) : MOST_EPOCHS));
    choose(&settings->warmup_steps, ceil(settings->epochs * (double)steps / 10));
}

static void choose_optimizer(const om_train_case *given, om_train_settings *settings) {
    choose(&settings->optimizer, OM_OPTIMIZER_ADAMW);
    bool gentle = given->pretrained && !given->head_only;
    if (settings->optimizer == OM_OPTIMIZER_ADAMW) {
        choose(&settings->rate, gentle ? 3e-4 : 3e-3);
        choose(&settings->weight_decay, 0.05);
    } else {
        choose(&settings->rate, gentle ? 0.005 : 0.05);
        choose(&settings->weight_decay, 1e-4);
    }
    /* A new head has everything to learn, and the layers below it little. */
    choose(&settings->head_rate_factor, gentle && given->new_head ? 10 : 1);
}

void om_choose_settings(const om_train_case *given, om_train_settings *settings) {
    choose_length(given, settings);
    choose_optimizer(given, settings);
    bool tiny_batch = om_batch_size_for(settings, given->samples) < FEWEST_FOR_STATISTICS;
    choose(&settings->keep_statistics, given->pretrained && (given->head_only || tiny_batch));
    /* A short run has no time to learn from crops that may miss their subject. */
    choose(&settings->min_crop_area, given->pretrained && given->side > SMALL_SIDE ? 0.35 : 0);
    double *const off[] = {&settings->label_smoothing, &settings->mirror, &settings->rotation,
                           &settings->color_jitter,    &settings->erase,  &settings->mixup,
                           &settings->cutmix};
    for (size_t i = 0; i < OM_COUNT(off); i++) {
        choose(off[i], 0);
    }
}

double om_rate_at(const om_train_settings *settings, int64_t step, int64_t steps) {
    double warmup = settings->warmup_steps;
    if ((double)step < warmup) {
        return settings->rate * (double)(step + 1) / warmup;
    }
    double along = ((double)step - warmup) / ((double)steps - warmup);
    return settings->rate * (1 + cos(M_PI * along)) / 2;
}
