/* The line of progress on standard error, which only a terminal gets. */
#ifndef OM_CLI_PROGRESS_H
#define OM_CLI_PROGRESS_H

#include <ommat/train.h>

/* A name, a bar filled to share unless that is negative, and figures. */
void progress_show(const char *name, double share, const char *figures);

om_download_fn progress_of_download;
void progress_of_task(const om_task_progress *progress);

void progress_erase(void);

#endif
