/* The folder that a training run writes to. */
#ifndef OM_TASKS_TRAIN_FOLDER_H
#define OM_TASKS_TRAIN_FOLDER_H

#include "core/path.h"

#include <ommat/train.h>

#include <dirent.h>

typedef struct om_run_folder {
    const char *path;
    om_path checkpoint, metrics, report;
    DIR *listing; /* Open and locked while the run lasts. */
    bool created, has_checkpoint;
} om_run_folder;

/* For a rank that leaves the folder alone: only its names. */
om_status om_run_folder_name(const char *path, om_run_folder *folder);

/* Makes the folder if need be, locks it, and refuses contents that start does not allow for.
 * source is the file of the model's weights, or NULL. folder is zeroed; close it even on failure.
 */
om_status om_run_folder_open(const char *path, om_train_start start, const char *source,
                             om_run_folder *folder);

/* The temporary files of a run that was killed. */
om_status om_run_folder_remove_leftovers(om_run_folder *folder);

/* What an earlier run wrote. Only an imported model's run writes an ONNX file. */
om_status om_run_folder_remove_results(const om_run_folder *folder, bool imported);

void om_run_folder_close(om_run_folder *folder);

#endif
