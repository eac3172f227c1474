/* A data set's classes, matched to a model's. */
#ifndef OM_TASKS_CLASSES_H
#define OM_TASKS_CLASSES_H

#include "core/error.h"
#include "data/dataset.h"
#include "formats/classifier.h"

/* What a match assumed. The text is one line for the user, or empty. */
typedef struct om_note {
    char text[OM_MESSAGE_BYTES];
    bool by_position; /* Numbers were taken as positions among the model's classes. */
} om_note;

/* A new data set of the same samples, less those already skipped as bad, whose labels are the
 * model's class indices. Fails, with the cause and the fix, unless every class that has samples is
 * surely one of the model's. note, which may be NULL, says what was assumed beyond equal names. */
om_status om_dataset_for_model(om_dataset *dataset, const om_classifier *model,
                               om_dataset **relabelled, om_note *note);

/* Its two steps. indices has the model's index for each of the data's classes; it may be negative
 * for one without samples. Classes that do not match are an OM_ERROR_ARGUMENT, whose message lacks
 * the data's name. */
om_status om_classes_match(om_dataset *dataset, const om_classifier *model, int32_t *indices,
                           om_note *note);
om_status om_dataset_relabel(om_dataset *dataset, const int32_t *indices, om_dataset **relabelled);

/* Where the class with this label is among labels->classes; negative for OM_NO_LABEL. */
int32_t om_class_position(const om_dataset_labels *labels, int32_t label);

#endif
