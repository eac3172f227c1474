#include "tasks/train/defaults.h"

#include "core/arithmetic.h"
#include "tasks/feed.h"

#include <math.h>

enum {
    SMALLEST_BATCH = 16,
    STEPS_WORTH_A_LARGER_BATCH = 50,
    FEWEST_FOR_STATISTICS = 8,
    FEW_SAMPLES = 2000,
    SAMPLES_FOR_FULL_RATE = 1000,
    USUAL_FEATURES = 512,
    STEPS_PER_CLASS = 15, /* Of fine-tuning, up to: */
    ENOUGH_STEPS = 300,
    FEWEST_EPOCHS = 3,
    MOST_EPOCHS = 30,
};

static const struct {
    double from_random, fine_tuning, head, weight_decay;
    double gentle; /* Above this rate, layers need batch norm to hold their scale. */
} rates[] = {
    [OM_OPTIMIZER_ADAMW] = {3e-3, 1e-4, 0.02, 0.05, 3e-4},
    [OM_OPTIMIZER_SGD] = {0.05, 0.01, 0.1, 1e-4, 1e-3},
};

static const double most_head_rate_factor = 1000;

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
    int64_t batch = given->side <= OM_SMALL_SIDE ? 128 : 32;
    while (batch > SMALLEST_BATCH &&
           given->samples / (batch * given->pieces) < STEPS_WORTH_A_LARGER_BATCH) {
        batch /= 2;
    }
    choose(&settings->batch, (double)om_min(batch * given->pieces, OM_LARGEST_BATCH));
    int64_t steps = given->samples / om_batch_size_for(settings, given->samples);
    int64_t wanted = om_min((int64_t)given->classes * STEPS_PER_CLASS, ENOUGH_STEPS);
    int64_t epochs = om_max(om_ceil_div(wanted, steps), FEWEST_EPOCHS);
    choose(&settings->epochs,
           (double)(given->pretrained ? om_min(epochs, MOST_EPOCHS) : MOST_EPOCHS));
    choose(&settings->warmup_steps, ceil(settings->epochs * (double)steps / 10));
}

static void choose_rates(const om_train_case *given, om_train_settings *settings) {
    choose(&settings->optimizer, OM_OPTIMIZER_ADAMW);
    int kind = (int)settings->optimizer;
    choose(&settings->weight_decay, rates[kind].weight_decay);
    /* Layers overfit few samples, and a head's step moves its logits by a sum over its inputs. */
    double caution = fmin(fmax((double)given->samples / SAMPLES_FOR_FULL_RATE, 0.25), 1);
    double head_rate = rates[kind].head * fmin((double)USUAL_FEATURES / given->features, 1);
    choose(&settings->rate, !given->pretrained ? rates[kind].from_random
                            : given->head_only ? head_rate
                                               : rates[kind].fine_tuning * caution);
    /* A new head has everything to learn, and the layers below it little. */
    bool hurries = given->pretrained && given->new_head && !given->head_only;
    double factor = fmin(fmax(head_rate / settings->rate, 1), most_head_rate_factor);
    choose(&settings->head_rate_factor, hurries ? factor : 1);

    /* Small batches of few samples give worse statistics than those that the model came with. */
    bool keeps = given->head_only ||
                 om_batch_size_for(settings, given->samples) / given->statistic_pieces <
                     FEWEST_FOR_STATISTICS ||
                 (given->samples < FEW_SAMPLES && settings->rate <= rates[kind].gentle);
    choose(&settings->keep_statistics, given->pretrained && keeps);
}

void om_choose_settings(const om_train_case *given, om_train_settings *settings) {
    choose_length(given, settings);
    choose_rates(given, settings);
    /* A short run has no time to learn from crops that may miss their subject. */
    choose(&settings->min_crop_area, given->pretrained && given->side > OM_SMALL_SIDE ? 0.35 : 0);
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
