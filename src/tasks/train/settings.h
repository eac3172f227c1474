/* The settings that decide a run's result: given, taken from a checkpoint, or chosen. */
#ifndef OM_TASKS_TRAIN_SETTINGS_H
#define OM_TASKS_TRAIN_SETTINGS_H

#include <ommat/train.h>

#include <jansson.h>

enum { OM_LARGEST_BATCH = 65536 };

/* NaN until it is decided. */
typedef struct om_train_settings {
    double epochs, batch, optimizer, rate, head_rate_factor, warmup_steps, weight_decay;
    double label_smoothing, holdout, keep_statistics;
    double min_crop_area, mirror, rotation, color_jitter, erase, mixup, cutmix;
    uint64_t seed;
    bool has_seed;
} om_train_settings;

/* Those that options give, checked. */
om_status om_settings_from_options(const om_train_options *options, om_train_settings *settings);

/* Takes the undecided ones from a checkpoint, and refuses a difference in any other. */
om_status om_settings_inherit(const json_t *stored, om_train_settings *settings);

/* With null for what is undecided. NULL if there is no memory. */
json_t *om_settings_to_json(const om_train_settings *settings);

om_augmentation om_settings_augmentation(const om_train_settings *settings);

/* Refuses to resume because what is now this, but was that. */
om_status om_refuse_change(const char *what, const char *now, const char *before);

#endif
