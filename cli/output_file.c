#include "output_file.h"

#include "output.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct replacement {
    char target[PATH_MAX]; /* Past any links. */
    char temporary[PATH_MAX + 32];
} replacement;

/* Fails where renaming would destroy a pipe, a device, or a link whose target is yet to create. */
static bool plan_replacement(const char *path, replacement *plan) {
    struct stat entry;
    if (lstat(path, &entry) != 0) {
        snprintf(plan->target, sizeof plan->target, "%s", path);
    } else if (!realpath(path, plan->target) || stat(path, &entry) != 0 ||
               !S_ISREG(entry.st_mode)) {
        return false;
    }
    snprintf(plan->temporary, sizeof plan->temporary, "%s.%ld.tmp", plan->target, (long)getpid());
    return true;
}

static bool write_text(const char *path, const char *mode, const char *text) {
    FILE *out = fopen(path, mode);
    if (!out) {
        return false;
    }
    bool written = fputs(text, out) >= 0;
    return fclose(out) == 0 && written;
}

static bool write_temporary(const replacement *plan, const char *text) {
    unlink(plan->temporary); /* In a container, a run that was killed may have had this pid. */
    return write_text(plan->temporary, "wx", text);
}

static int write_status(bool written, const char *path) {
    return written ? STATUS_OK : FAIL(STATUS_FAILURE, "cannot write %s: %s", path, strerror(errno));
}

/* Does not open it, which would end a pipe's reader. */
static bool can_write_through(const char *path) {
    struct stat target;
    if (stat(path, &target) == 0 && S_ISDIR(target.st_mode)) {
        errno = EISDIR;
        return false;
    }
    return access(path, W_OK) == 0 || errno == ENOENT;
}

int check_writable(const char *path) {
    replacement plan;
    if (!plan_replacement(path, &plan)) {
        return write_status(can_write_through(path), path);
    }
    int status = write_status(write_temporary(&plan, ""), path);
    unlink(plan.temporary);
    return status;
}

int write_file(const char *path, const char *text) {
    replacement plan;
    if (!plan_replacement(path, &plan)) {
        return write_status(write_text(path, "w", text), path);
    }
    bool written = write_temporary(&plan, text) && rename(plan.temporary, plan.target) == 0;
    int status = write_status(written, path);
    if (!written) {
        unlink(plan.temporary);
    }
    return status;
}
