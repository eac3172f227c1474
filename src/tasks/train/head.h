/* Giving a model the classes of the data that it is to learn. */
#ifndef OM_TASKS_TRAIN_RUN_HEAD_H
#define OM_TASKS_TRAIN_RUN_HEAD_H

#include "tasks/classes.h"
#include "tasks/model.h"

/* Keeps the model's last layer if the classes are the same, and otherwise replaces it. relabelled
 * has the indices of whichever it is. The run's own folder, should it lie among the class
 * folders, is no class. */
om_status om_fit_head(om_model *model, om_dataset *dataset, const char *folder,
                      om_dataset **relabelled, om_note *note);

#endif
