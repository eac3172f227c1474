#include "trace.h"

#include "output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

void trace_append(json_t *events, const om_step_profile *step) {
    json_t *details = json_pack("{so so sf}", "kernel", json_text(step->kernel), "shape",
                                json_text(step->shape), "flops", step->flops);
    /* "X" is an event with a duration; times are in microseconds. */
    json_t *event = json_pack("{so so ss si si sf sf so}", "name", json_text(step->layer), "cat",
                              json_text(step->op), "ph", "X", "pid", 1, "tid", 1, "ts",
                              1e3 * step->start_ms, "dur", 1e3 * step->ms, "args", details);
    json_array_append_new(events, allocated(event));
}

static bool write_json(const json_t *value, const char *path) {
    return json_dump_file(value, path, JSON_ENSURE_ASCII | JSON_REAL_PRECISION(12)) == 0;
}

static char *temporary_name(const char *path) {
    size_t size = strlen(path) + 32;
    char *temporary = allocated(malloc(size));
    snprintf(temporary, size, "%s.%ld.tmp", path, (long)getpid());
    return temporary;
}

static bool replace_file(const json_t *value, const char *path) {
    char *temporary = temporary_name(path);
    bool written = write_json(value, temporary) && rename(temporary, path) == 0;
    if (!written) {
        int cause = errno;
        unlink(temporary);
        errno = cause;
    }
    free(temporary);
    return written;
}

/* A pipe, a device or a link is written through, since renaming would destroy it. */
static bool is_special(const char *path) {
    struct stat existing;
    return lstat(path, &existing) == 0 && !S_ISREG(existing.st_mode);
}

static int write_status(bool written, const char *path) {
    return written ? STATUS_OK
                   : FAIL(STATUS_FAILURE, "%s: cannot write: %s", path, strerror(errno));
}

/* Does not open it, which would end a pipe's reader. A link's target may be yet to create. */
static bool can_write_through(const char *path) {
    struct stat target;
    if (stat(path, &target) == 0 && S_ISDIR(target.st_mode)) {
        errno = EISDIR;
        return false;
    }
    return access(path, W_OK) == 0 || errno == ENOENT;
}

int trace_check(const char *path) {
    if (is_special(path)) {
        return write_status(can_write_through(path), path);
    }
    char *temporary = temporary_name(path);
    int descriptor = open(temporary, O_WRONLY | O_CREAT, 0666);
    int status = write_status(descriptor >= 0, path);
    if (descriptor >= 0) {
        close(descriptor);
        unlink(temporary);
    }
    free(temporary);
    return status;
}

int trace_write(json_t *events, const char *path) {
    json_t *trace = allocated(json_pack("{sO}", "traceEvents", events));
    bool written = is_special(path) ? write_json(trace, path) : replace_file(trace, path);
    int status = write_status(written, path);
    json_decref(trace);
    return status;
}
