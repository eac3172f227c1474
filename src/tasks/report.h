/* A training run as one HTML page that needs no other file. */
#ifndef OM_TASKS_REPORT_H
#define OM_TASKS_REPORT_H

#include "data/dataset.h"

#include <ommat/train.h>

/* What the model made of one sample. truth is negative if the sample was skipped. */
typedef struct om_verdict {
    int32_t truth, guess;
    float truth_probability, guess_probability;
} om_verdict;

typedef struct om_report_fact {
    const char *name, *value;
} om_report_fact;

typedef struct om_report {
    const char *title;
    const om_report_fact *facts; /* The run's settings. */
    int32_t fact_count;
    const om_epoch *epochs;
    int32_t epoch_count;
    char *const *class_names;
    int32_t class_count;
    const om_dataset *validation; /* Or NULL. */
    const om_verdict *verdicts;   /* One for each of its samples. */
    bool apply_exif;
} om_report;

om_status om_report_write(const om_report *report, const char *path);

#endif
