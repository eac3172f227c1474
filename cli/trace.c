#include "trace.h"

#include "output.h"
#include "output_file.h"

#include <stdlib.h>

void trace_append(json_t *events, const om_step_profile *step) {
    json_t *details = json_pack("{so so sf}", "kernel", json_text(step->kernel), "shape",
                                json_text(step->shape), "flops", step->flops);
    /* "X" is an event with a duration; times are in microseconds. */
    json_t *event = json_pack("{so so ss si si sf sf so}", "name", json_text(step->layer), "cat",
                              json_text(step->op), "ph", "X", "pid", 1, "tid", 1, "ts",
                              1e3 * step->start_ms, "dur", 1e3 * step->ms, "args", details);
    json_array_append_new(events, allocated(event));
}

int trace_write(json_t *events, const char *path) {
    json_t *trace = allocated(json_pack("{sO}", "traceEvents", events));
    char *text = allocated(json_dumps(trace, JSON_ENSURE_ASCII | JSON_REAL_PRECISION(12)));
    int status = write_file(path, text);
    free(text);
    json_decref(trace);
    return status;
}
