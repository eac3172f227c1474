/* The process's one thread pool. */
#ifndef OM_CORE_POOL_H
#define OM_CORE_POOL_H

#include <stdbool.h>
#include <stdint.h>

enum { OM_MAX_THREADS = 256 };

/* thread is below the job's thread count, and no two tasks run at once with the same value. */
typedef void om_task_fn(void *job, int64_t task, int thread);

/* Runs tasks 0 to count - 1 with denormals flushed, on the caller and up to threads - 1 workers.
 *
 * Each thread starts on its own run of consecutive tasks, so that it meets the same rows layer
 * after layer, and then helps the others. If another caller has the pool, or workers cannot be
 * started, fewer threads do the work: results must not depend on which thread runs a task. */
void om_parallel(int threads, int64_t count, om_task_fn *run, void *job);

/* Returns false if it found nothing to do. */
typedef bool om_idle_fn(int thread);

/* For core/background.c. Workers 1 to threads - 1 call idle again and again, until it has nothing
 * or a job wants them. Unless urgent, they first wait for a job as long as they always spin. */
void om_pool_offer(int threads, om_idle_fn *idle, bool urgent);

/* The thread in whose own run a task lies; past the last task, no thread's number. */
static inline int64_t om_first_choice_of(int threads, int64_t count, int64_t task) {
    return ((task + 1) * threads - 1) / count;
}

#endif
