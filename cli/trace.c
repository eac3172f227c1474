#include "trace.h"

#include "output.h"

#include <errno.h>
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

static bool replace_file(const json_t *value, const char *path) {
    size_t size = strlen(path) + 32;
    char *temporary = allocated(malloc(size));
    snprintf(temporary, size, "%s.%ld.tmp", path, (long)getpid());
    bool written = write_json(value, temporary) && rename(temporary, path) == 0;
    if (!written) {
        int cause = errno;
        unlink(temporary);
        errno = cause;
    }
    free(temporary);
    return written;
}

int trace_write(json_t *events, const char *path) {
    json_t *trace = allocated(json_pack("{sO}", "traceEvents", events));
    /* A pipe, a device or a link is written through, since renaming would destroy it. */
    struct stat existing;
    bool special = lstat(path, &existing) == 0 && !S_ISREG(existing.st_mode);
    bool written = special ? write_json(trace, path) : replace_file(trace, path);
    int status =
        written ? STATUS_OK : FAIL(STATUS_FAILURE, "%s: cannot write: %s", path, strerror(errno));
    json_decref(trace);
    return status;
}
