#include "progress.h"

#include "output.h"

#include <stdlib.h>
#include <string.h>

bool progress_draw(const char *file, uint64_t done, uint64_t total, void *user) {
    static const char full[] = "########################";
    const int width = (int)sizeof full - 1;
    progress_bar *bar = user;

    char line[sizeof bar->shown];
    char *name = printable(file);
    if (total > 0) {
        double share = done < total ? (double)done / (double)total : 1;
        snprintf(line, sizeof line, "%-24.24s [%-*.*s] %3d%% of %.1f MB", name, width,
                 (int)(share * width), full, (int)(share * 100), (double)total / 1e6);
    } else {
        snprintf(line, sizeof line, "%-24.24s %.0f MB", name, (double)done / 1e6);
    }
    free(name);

    if (strcmp(line, bar->shown) != 0) {
        fprintf(stderr, "\r%-*s", (int)strlen(bar->shown), line);
        memcpy(bar->shown, line, sizeof line);
    }
    return true;
}

void progress_erase(const progress_bar *bar) {
    if (bar->shown[0]) {
        fprintf(stderr, "\r%*s\r", (int)strlen(bar->shown), "");
    }
}
