/* Timelines in Chrome's trace-event format, which Perfetto opens. */
#ifndef OM_CLI_TRACE_H
#define OM_CLI_TRACE_H

#include <ommat/function.h>

#include <jansson.h>

/* Adds step to an array of events. */
void trace_append(json_t *events, const om_step_profile *step);

/* Returns an exit status. */
int trace_write(json_t *events, const char *path);

#endif
