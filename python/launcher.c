/* The `ommat` that a wheel puts on the PATH. It runs the program inside the package.
 *
 * The program cannot stand here itself: the way from here to its libraries depends on Python's
 * version and on the kind of install. A script in Python would add that language's start-up. */

#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { NOT_FOUND = 127 };

/* Where site-packages may be, from the launcher's folder: under a prefix, or pip's --target. */
static const char *const PLACES[] = {"../lib*/python3*/*-packages", ".."};

static bool find_own_folder(char folder[PATH_MAX]) {
    if (!realpath("/proc/self/exe", folder)) {
        return false;
    }
    *strrchr(folder, '/') = '\0';
    return true;
}

static void escape_for_glob(const char *path, char escaped[2 * PATH_MAX]) {
    for (; *path; path++) {
        if (strchr("*?[\\", *path)) {
            *escaped++ = '\\';
        }
        *escaped++ = *path;
    }
    *escaped = '\0';
}

/* Several Pythons may share a prefix, so the package must be of the launcher's own version. */
static void try_place(const char *folder, const char *place, char **argv) {
    char escaped[2 * PATH_MAX];
    char path[3 * PATH_MAX];
    escape_for_glob(folder, escaped);
    (void)snprintf(path, sizeof path, "%s/%s/ommat-" OMMAT_VERSION ".dist-info", escaped, place);
    glob_t found = {0};
    if (glob(path, 0, NULL, &found) == 0) {
        for (size_t i = 0; i < found.gl_pathc; i++) {
            *strrchr(found.gl_pathv[i], '/') = '\0';
            (void)snprintf(path, sizeof path, "%s/ommat/bin/ommat", found.gl_pathv[i]);
            execv(path, argv);
        }
    }
    globfree(&found);
}

/* In any other layout Python knows the way. -P keeps the current folder off its search path. */
static void try_python(int argc, char **argv) {
    char *start[] = {"python3", "-P", "-m", "ommat"};
    size_t count = sizeof start / sizeof *start;
    char **command = (char **)calloc(count + (size_t)argc + 1, sizeof *command);
    if (command) {
        memcpy((void *)command, (void *)start, sizeof start);
        for (int i = 1; i < argc; i++) {
            command[count++] = argv[i];
        }
        execvp(command[0], command);
    }
    free((void *)command);
}

int main(int argc, char **argv) {
    char folder[PATH_MAX];
    if (find_own_folder(folder)) {
        for (size_t i = 0; i < sizeof PLACES / sizeof *PLACES; i++) {
            try_place(folder, PLACES[i], argv);
        }
    }
    try_python(argc, argv);
    (void)fprintf(stderr, "ommat: cannot find its Python package, nor run python3: %s\n",
                  strerror(errno));
    return NOT_FOUND;
}
