/* DATA, and the flags that say how to read it. */
#ifndef OM_CLI_DATASET_H
#define OM_CLI_DATASET_H

#include "flags.h"

#include <ommat/dataset.h>

#include <signal.h>

/* --skip-bad, --classes, --root, --index, --image-key, --label-key */
extern const flag dataset_flags[];

/* --split and --threads, for commands that pass over the data with no model. */
extern const flag pass_flags[];
om_split chosen_split(void);
name_fn split_name; /* By om_split. */

/* Opens count paths or globs, on the threads of --threads. Under --skip-bad, each bad sample is
 * listed on standard error when it is met. Returns an exit status. */
int open_dataset(const char *const *paths, int count, om_split split, om_dataset **dataset);

/* The same for a command's second DATA, such as --val, to which --index does not apply. */
int open_second_dataset(const char *const *paths, int count, om_split split, om_dataset **dataset);

/* A short pass over the data shows nothing. */
om_dataset_progress_fn progress_of_pass;

/* exit_status, for a call that may have left a line of progress. */
int reading_status(om_status status);

/* Goes past bad samples even without --skip-bad. */
void list_all_bad_samples(void);

bool skips_bad_samples(void);

/* Cancels any pass over the data once *signal is set. */
void stop_reading_on(const volatile sig_atomic_t *signal);

/* How many bad samples were skipped so far, in all data sets. */
int64_t skipped_count(void);

/* Ends a command that read data: says how many samples were skipped, if any, or that --skip-bad
 * would go on, if a bad one stopped it. Passes the exit status on. */
int finish_reading(int status);

#endif
