/* A data set's classes, matched to a model's. */
#ifndef OM_TASKS_CLASSES_H
#define OM_TASKS_CLASSES_H

#include "core/error.h"
#include "data/dataset.h"
#include "formats/classifier.h"

/* One line for the user; empty if there is nothing to say. */
typedef struct om_note {
    char text[OM_MESSAGE_BYTES];
} om_note;

/* A new data set of the same samples, less those already skipped as bad, whose labels are the
 * model's class indices. Fails, with the cause and the fix, unless every class that has samples is
 * surely one of the model's. note, which may be NULL, says what was assumed beyond equal names. */
om_status om_dataset_for_model(om_dataset *dataset, const om_classifier *model,
                               om_dataset **relabelled, om_note *note);

#endif
