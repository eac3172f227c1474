#include "progress.h"

#include "output.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { SMALLEST_FILE = 100000, NARROWEST_BAR = 5 };

static int smaller(int a, int b) {
    return a < b ? a : b;
}

/* Leaves the last column free, since some terminals wrap on reaching it. */
static int usable_columns(void) {
    struct winsize size;
    bool known = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
    return known ? smaller(size.ws_col - 1, PROGRESS_COLUMNS) : PROGRESS_COLUMNS;
}

/* As room runs out the bar shrinks and goes, then the name, and the numbers last. */
static void compose(char *line, int columns, const char *name, uint64_t done, uint64_t total) {
    static const char full[] = "########################";
    double share = done < total ? (double)done / (double)total : 1;
    char numbers[40];
    if (total > 0) {
        snprintf(numbers, sizeof numbers, "%3d%% of %.1f MB", (int)(share * 100),
                 (double)total / 1e6);
    } else {
        snprintf(numbers, sizeof numbers, "%.1f MB", (double)done / 1e6);
    }
    int room = columns - (int)strlen(numbers) - 1;
    int width = smaller(room - (int)strlen(name) - (int)strlen(" []"), (int)strlen(full));
    char text[2 * PROGRESS_COLUMNS + 64];
    if (total > 0 && width >= NARROWEST_BAR) {
        snprintf(text, sizeof text, "%.*s [%-*.*s] %s", columns, name, width, (int)(share * width),
                 full, numbers);
    } else if (room > 0) {
        snprintf(text, sizeof text, "%.*s %s", room, name, numbers);
    } else {
        snprintf(text, sizeof text, "%s", numbers);
    }
    snprintf(line, (size_t)columns + 1, "%.*s", columns, text);
}

bool progress_draw(const char *file, uint64_t done, uint64_t total, void *user) {
    if ((total > 0 ? total : done) < SMALLEST_FILE) {
        return true;
    }
    progress_bar *bar = user;
    int columns = usable_columns();
    char line[sizeof bar->shown] = "";
    char *name = printable(file);
    compose(line, columns, name, done, total);
    free(name);

    if (strcmp(line, bar->shown) != 0) {
        fprintf(stderr, "\r%-*s", smaller((int)strlen(bar->shown), columns), line);
        memcpy(bar->shown, line, sizeof line);
    }
    return true;
}

void progress_erase(const progress_bar *bar) {
    if (bar->shown[0]) {
        fprintf(stderr, "\r%*s\r", smaller((int)strlen(bar->shown), usable_columns()), "");
    }
}
