#include "core/background.h"

#include "core/pool.h"

#include <pthread.h>
#include <stddef.h>

static struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    om_background *first; /* A job stays in this list while a piece of it runs. */
    int running;          /* Workers that are going through the list. */
    int forks;            /* That are waiting for those. */
} jobs = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};

/* Called with the lock, which it gives up meanwhile. */
static bool run_piece(om_background *work, int thread) {
    work->running++;
    pthread_mutex_unlock(&jobs.lock);
    bool ran = work->run(work->job, thread);
    pthread_mutex_lock(&jobs.lock);
    work->running--;
    return ran;
}

static bool run_any_piece(int thread) {
    pthread_mutex_lock(&jobs.lock);
    while (jobs.forks) {
        pthread_cond_wait(&jobs.changed, &jobs.lock);
    }
    jobs.running++;
    bool ran = false;
    for (om_background *work = jobs.first; work && !ran; work = work->next) {
        if (work->offered && thread < work->threads) {
            ran = run_piece(work, thread);
            pthread_cond_broadcast(&jobs.changed);
        }
    }
    jobs.running--;
    pthread_mutex_unlock(&jobs.lock);
    return ran;
}

static void before_fork(void) {
    pthread_mutex_lock(&jobs.lock);
    jobs.forks++;
    while (jobs.running) {
        pthread_cond_wait(&jobs.changed, &jobs.lock);
    }
}

static void after_fork_in_parent(void) {
    jobs.forks--;
    pthread_cond_broadcast(&jobs.changed);
    pthread_mutex_unlock(&jobs.lock);
}

static void after_fork_in_child(void) {
    jobs.forks = 0;
    pthread_cond_init(&jobs.changed, NULL); /* It counts waiters that the child does not have. */
    pthread_mutex_unlock(&jobs.lock);
}

static void watch_forks(void) {
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

void om_background_offer(om_background *work, bool urgent) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    pthread_mutex_lock(&jobs.lock);
    if (!work->offered) {
        work->offered = true;
        work->next = jobs.first;
        jobs.first = work;
    }
    pthread_mutex_unlock(&jobs.lock);
    om_pool_offer(work->threads, run_any_piece, urgent);
}

void om_background_withdraw(om_background *work) {
    if (!work->offered) {
        return;
    }
    pthread_mutex_lock(&jobs.lock);
    work->offered = false;
    while (work->running) {
        pthread_cond_wait(&jobs.changed, &jobs.lock);
    }
    om_background **link = &jobs.first;
    while (*link != work) {
        link = &(*link)->next;
    }
    *link = work->next;
    pthread_mutex_unlock(&jobs.lock);
}
