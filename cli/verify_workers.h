/* Jobs in worker processes, so that a crash or a timeout ends one alone. A child of a process that
 * has opened a GPU cannot use it, so whatever opens one, or loads a model, must be such a job. */
#ifndef OM_CLI_VERIFY_WORKERS_H
#define OM_CLI_VERIFY_WORKERS_H

#include <stdbool.h>
#include <stddef.h>

typedef struct job_end {
    const void *answer;  /* NULL if the worker did not end well. */
    const char *mishap;  /* Then how it ended. */
    const char *printed; /* The end of what it wrote to either stream. */
    double seconds;
} job_end;

typedef struct batch {
    int count;
    size_t answer_bytes;
    /* In the worker, whose TMPDIR is a folder of its own. answer starts as zeros. */
    void (*work)(int job, void *answer, void *user);
    /* In the caller, as each job ends. Returns false to stop. */
    bool (*finish)(int job, const job_end *end, void *user);
    void *user;
} batch;

/* Leaves no process and no folder, even if a signal ends the program. Returns an exit status. */
int run_batch(const batch *jobs, int most_workers, double timeout_seconds);

#endif
