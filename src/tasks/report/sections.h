/* The parts of a report, and what they share. */
#ifndef OM_TASKS_REPORT_SECTIONS_H
#define OM_TASKS_REPORT_SECTIONS_H

#include "tasks/markup.h"
#include "tasks/report.h"

enum { OM_LONGEST_TEXT = 1000 };

om_status om_report_curves(FILE *out, const om_report *report);
void om_report_epochs(FILE *out, const om_report *report);

/* These need validation. */
om_status om_report_classes(FILE *out, const om_report *report);
om_status om_report_mistakes(FILE *out, const om_report *report);

static inline bool om_report_has_class(const om_report *report, int32_t index) {
    return index >= 0 && index < report->class_count;
}

/* A user's text, cut to most characters; if it may have been, the whole is its tooltip. */
void om_report_name(FILE *out, const char *name, int most);

/* A dash stands for what is not a number. */
void om_report_number(FILE *out, double value);
void om_report_percent(FILE *out, double share);

/* The start of an img element, for the caller to add to and close. */
om_status om_report_image(FILE *out, const om_image *image, bool lossless);

#endif
