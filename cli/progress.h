/* The download bar on standard error. */
#ifndef OM_CLI_PROGRESS_H
#define OM_CLI_PROGRESS_H

#include <ommat/model.h>

enum { PROGRESS_COLUMNS = 79 };

typedef struct progress_bar {
    char shown[PROGRESS_COLUMNS + 1]; /* Empty until the bar is first drawn. */
} progress_bar;

/* user is a zeroed progress_bar. */
om_progress_fn progress_draw;

void progress_erase(const progress_bar *bar);

#endif
