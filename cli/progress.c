#include "progress.h"

#include "clock.h"
#include "output.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { PROGRESS_COLUMNS = 79, SMALLEST_FILE = 100000, NARROWEST_BAR = 5, REDRAW_MS = 100 };

static char shown[PROGRESS_COLUMNS + 1];

static int smaller(int a, int b) {
    return a < b ? a : b;
}

/* Leaves the last column free, since some terminals wrap on reaching it. */
static int usable_columns(void) {
    struct winsize size;
    bool known = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
    return known ? smaller(size.ws_col - 1, PROGRESS_COLUMNS) : PROGRESS_COLUMNS;
}

/* As room runs out the bar shrinks and goes, then the name, and the figures last. */
static void compose(char *line, int columns, const char *name, double share, const char *figures) {
    static const char full[] = "########################";
    int room = columns - (int)strlen(figures) - 1;
    int width = smaller(room - (int)strlen(name) - (int)strlen(" []"), (int)strlen(full));
    char text[3 * PROGRESS_COLUMNS];
    if (share >= 0 && width >= NARROWEST_BAR) {
        snprintf(text, sizeof text, "%.*s [%-*.*s] %s", columns, name, width, (int)(share * width),
                 full, figures);
    } else if (room > 0) {
        snprintf(text, sizeof text, "%.*s %s", room, name, figures);
    } else {
        snprintf(text, sizeof text, "%s", figures);
    }
    snprintf(line, (size_t)columns + 1, "%.*s", columns, text);
}

void progress_show(const char *name, double share, const char *figures) {
    if (is_silent() || !isatty(STDERR_FILENO)) {
        return;
    }
    int columns = usable_columns();
    char line[sizeof shown] = "";
    char *escaped = printable(name);
    compose(line, columns, escaped, share, figures);
    free(escaped);

    if (strcmp(line, shown) != 0) {
        fprintf(stderr, "\r%-*s", smaller((int)strlen(shown), columns), line);
        memcpy(shown, line, sizeof line);
    }
}

bool progress_of_download(const char *file, uint64_t done, uint64_t total, void *user) {
    (void)user;
    if ((total > 0 ? total : done) < SMALLEST_FILE) {
        return true;
    }
    double share = total == 0 ? -1 : done < total ? (double)done / (double)total : 1;
    char figures[40];
    if (total > 0) {
        snprintf(figures, sizeof figures, "%3d%% of %.1f MB", (int)(share * 100),
                 (double)total / 1e6);
    } else {
        snprintf(figures, sizeof figures, "%.1f MB", (double)done / 1e6);
    }
    progress_show(file, share, figures);
    return true;
}

/* Small networks take hundreds of steps a second. */
static bool time_to_redraw(void) {
    static double last_ms;
    double now = now_ms();
    bool due = !shown[0] || now - last_ms >= REDRAW_MS;
    last_ms = due ? now : last_ms;
    return due;
}

void progress_of_task(const om_task_progress *progress) {
    if (!time_to_redraw()) {
        return;
    }
    char name[40] = "scoring";
    if (progress->epoch > 0) {
        snprintf(name, sizeof name, "%s %d/%d", progress->evaluating ? "  val" : "epoch",
                 progress->epoch, progress->epochs);
    }
    long seconds = (long)(progress->seconds_left + 0.5);
    char figures[PROGRESS_COLUMNS + 1];
    snprintf(figures, sizeof figures,
             "%.1f images/s, %ld:%02ld:%02ld left, %2.0f%% waiting for data",
             progress->images_per_second, seconds / 3600, seconds / 60 % 60, seconds % 60,
             100 * progress->data_wait_share);
    progress_show(name, (double)progress->done / (double)progress->total, figures);
}

void progress_erase(void) {
    if (shown[0]) {
        fprintf(stderr, "\r%*s\r", smaller((int)strlen(shown), usable_columns()), "");
        shown[0] = '\0';
    }
}
