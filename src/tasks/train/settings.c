#include "tasks/train/settings.h"

#include "core/arithmetic.h"
#include "core/options.h"
#include "formats/json_writer.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct setting {
    const char *key; /* In a checkpoint, so it never changes. */
    size_t offset;
    const char *spoken; /* As a user knows it. */
    double least, most;
    bool whole;
    const char *const *names; /* Of the values from the least to the most, or NULL. */
} setting;

#define KEY(field) #field, offsetof(om_train_settings, field)

static const char *const optimizers[] = {"adamw", "sgd"};
static const char *const answers[] = {"no", "yes"};
static const char *const mirrorings[] = {"no", "auto", "yes"};

static const setting table[] = {
    {KEY(epochs), "--epochs", 1, 100000, .whole = true},
    {KEY(batch), "--batch", 1, OM_LARGEST_BATCH, .whole = true},
    {KEY(optimizer), "--optimizer", OM_OPTIMIZER_ADAMW, OM_OPTIMIZER_SGD, true, optimizers},
    {KEY(rate), "--lr", 1e-30, .most = 1e30},
    {KEY(head_rate_factor), "the last layer's rate factor", 1, .most = 1000},
    {KEY(warmup_steps), "the length of the warm-up", 1, 0x1p53, .whole = true},
    {KEY(weight_decay), "--weight-decay", 0, .most = 1000},
    {KEY(label_smoothing), "--label-smoothing", 0, .most = 1},
    {KEY(holdout), "--holdout", 0, .most = 0.99},
    {KEY(keep_statistics), "keeping batch norm's statistics (--batch-norm)", 0, 1, true, answers},
    {KEY(mirror), "mirroring (--mirror)", -1, 1, true, mirrorings},
    /* The feed has the limits of these. */
    {KEY(min_crop_area), "--min-crop", 0, .most = FLT_MAX},
    {KEY(rotation), "--rotate", 0, .most = FLT_MAX},
    {KEY(color_jitter), "--color-jitter", 0, .most = FLT_MAX},
    {KEY(erase), "--erase", 0, .most = FLT_MAX},
    {KEY(mixup), "--mixup", 0, .most = FLT_MAX},
    {KEY(cutmix), "--cutmix", 0, .most = FLT_MAX},
};

static double *place_of(const om_train_settings *settings, const setting *row) {
    return (double *)((const char *)settings + row->offset);
}

static om_status check_range(const setting *row, double value, om_status failure) {
    if (!(value >= row->least && value <= row->most) || (row->whole && value != floor(value))) {
        return OM_FAIL(failure, "the setting %s must be from %g to %g, not %g", row->key,
                       row->least, row->most, value);
    }
    return OM_OK;
}

/* NaN means undecided, so a NaN that was given becomes a number that is refused. */
static double given(const double *number) {
    return !number ? NAN : isnan(*number) ? INFINITY : *number;
}

static double unless_zero(double number) {
    return given(number == 0 ? NULL : &number);
}

static double float_unless_zero(float number) {
    return unless_zero(om_shortest_double(number));
}

om_status om_settings_from_options(const om_train_options *options, om_train_settings *settings) {
    om_augmentation augmentation;
    OM_TRY(om_options_read(&augmentation, sizeof augmentation, options->augmentation));
    OM_TRY(om_options_check_reserved(augmentation.reserved));
    *settings = (om_train_settings){
        .epochs = unless_zero(options->epochs),
        .batch = unless_zero(options->batch_size),
        .optimizer = unless_zero(options->optimizer),
        .rate = unless_zero(options->rate),
        .head_rate_factor = NAN,
        .warmup_steps = NAN,
        .weight_decay = given(options->weight_decay),
        .label_smoothing = given(options->label_smoothing),
        .holdout = given(options->holdout),
        .keep_statistics = options->keep_statistics ? (double)(options->keep_statistics > 0) : NAN,
        .min_crop_area = float_unless_zero(augmentation.min_crop_area),
        .mirror = unless_zero((augmentation.mirror > 0) - (augmentation.mirror < 0)),
        .rotation = float_unless_zero(augmentation.rotation),
        .color_jitter = float_unless_zero(augmentation.color_jitter),
        .erase = float_unless_zero(augmentation.erase),
        .mixup = float_unless_zero(augmentation.mixup),
        .cutmix = float_unless_zero(augmentation.cutmix),
        .seed = options->seed ? *options->seed : 0,
        .has_seed = options->seed != NULL,
    };
    for (size_t i = 0; i < OM_COUNT(table); i++) {
        double value = *place_of(settings, &table[i]);
        OM_TRY(isnan(value) ? OM_OK : check_range(&table[i], value, OM_ERROR_ARGUMENT));
    }
    return OM_OK;
}

om_augmentation om_settings_augmentation(const om_train_settings *settings) {
    return *OM_AUGMENTATION(.min_crop_area = (float)settings->min_crop_area,
                            .mirror = (int32_t)settings->mirror,
                            .rotation = (float)settings->rotation,
                            .color_jitter = (float)settings->color_jitter,
                            .erase = (float)settings->erase, .mixup = (float)settings->mixup,
                            .cutmix = (float)settings->cutmix);
}

typedef struct value_text {
    char text[32];
} value_text;

static value_text format_seed(uint64_t seed) {
    value_text words;
    (void)snprintf(words.text, sizeof words.text, "%" PRIu64, seed);
    return words;
}

static value_text format_value(const setting *row, double value) {
    value_text words;
    if (row->names) {
        (void)snprintf(words.text, sizeof words.text, "%s", row->names[(int)(value - row->least)]);
    } else {
        (void)snprintf(words.text, sizeof words.text, "%.15g", value);
    }
    return words;
}

json_t *om_settings_to_json(const om_train_settings *settings) {
    /* A string, since JSON's readers lose the digits of a 64-bit number. */
    json_t *object = json_pack("{ss}", "seed", format_seed(settings->seed).text);
    for (size_t i = 0; i < OM_COUNT(table); i++) {
        const setting *row = &table[i];
        double value = *place_of(settings, row);
        json_t *stored = isnan(value) ? json_null()
                         : row->names ? json_string(format_value(row, value).text)
                         : row->whole ? json_integer((json_int_t)value)
                                      : json_real(value);
        if (om_json_set(object, row->key, stored) != OM_OK) {
            json_decref(object);
            return NULL;
        }
    }
    return object;
}

om_status om_refuse_change(const char *what, const char *now, const char *before) {
    return OM_FAIL(OM_ERROR_ARGUMENT,
                   "cannot resume, since %s is %s, but the run began with %s; change it "
                   "back, or start again (--overwrite)",
                   what, now, before);
}

/* NaN if it is of the wrong kind. One that is absent is 0, so a new setting must mean by 0 what
 * runs did before it. */
static double read_value(const setting *row, const json_t *stored) {
    if (!stored) {
        return 0;
    }
    for (int i = 0; row->names && json_is_string(stored) && i <= row->most - row->least; i++) {
        if (strcmp(json_string_value(stored), row->names[i]) == 0) {
            return row->least + i;
        }
    }
    return json_is_number(stored) ? json_number_value(stored) : NAN;
}

static om_status inherit_seed(const char *stored, om_train_settings *settings) {
    uint64_t seed = stored ? strtoull(stored, NULL, 10) : 0;
    if (!stored || strcmp(stored, format_seed(seed).text) != 0) {
        return OM_FAIL(OM_ERROR_FORMAT, "the setting seed is damaged");
    }
    if (settings->has_seed && settings->seed != seed) {
        return om_refuse_change("--seed", format_seed(settings->seed).text, stored);
    }
    settings->seed = seed;
    return OM_OK;
}

om_status om_settings_inherit(const json_t *stored, om_train_settings *settings) {
    for (size_t i = 0; i < OM_COUNT(table); i++) {
        const setting *row = &table[i];
        double before = read_value(row, json_object_get(stored, row->key));
        OM_TRY(check_range(row, before, OM_ERROR_FORMAT));
        double *now = place_of(settings, row);
        if (!isnan(*now) && *now != before) {
            return om_refuse_change(row->spoken, format_value(row, *now).text,
                                    format_value(row, before).text);
        }
        *now = before;
    }
    return inherit_seed(json_string_value(json_object_get(stored, "seed")), settings);
}
