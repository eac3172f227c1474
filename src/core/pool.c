#include "core/pool.h"

#include "core/arithmetic.h"
#include "core/clock.h"
#include "core/cores.h"
#include "core/float_mode.h"
#include "core/memory.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

/* Longer than the gap between two layers, and too short to count as using CPU when idle. */
static const double spin_ms = 0.5;
enum { SPINS_PER_YIELD = 128 };

typedef struct task_range {
    _Alignas(OM_CACHE_LINE) atomic_int_fast64_t next;
    int64_t end;
} task_range;

typedef struct worker {
    _Alignas(OM_CACHE_LINE) atomic_bool called;
    atomic_bool offered, hurried; /* By om_pool_offer. */
    atomic_bool asleep;
    pthread_mutex_t lock;
    pthread_cond_t wake;
} worker;

static struct {
    task_range ranges[OM_MAX_THREADS];
    worker workers[OM_MAX_THREADS]; /* Number 0 is the caller, and is unused. */
    atomic_bool taken;
    atomic_bool starting;
    atomic_int started;
    _Atomic(om_idle_fn *) idle;

    /* A worker counts itself in and then checks that the job is open; the caller closes the job and
     * then waits for the count. So a worker that wakes late delays nobody. */
    atomic_bool open;
    atomic_int inside;
    om_task_fn *run;
    void *job;
    int threads;
} pool;

static void spin_once(unsigned spin) {
    if (spin % SPINS_PER_YIELD == 0) {
        sched_yield(); /* The thread that we wait for may need this core. */
    }
#if defined(__x86_64__)
    _mm_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
}

static void run_tasks(int thread) {
    for (int turn = 0; turn < pool.threads; turn++) {
        task_range *range = &pool.ranges[(thread + turn) % pool.threads];
        while (atomic_load_explicit(&range->next, memory_order_relaxed) < range->end) {
            int64_t task = atomic_fetch_add_explicit(&range->next, 1, memory_order_relaxed);
            if (task < range->end) {
                pool.run(pool.job, task, thread);
            }
        }
    }
}

static void spin_for_call(worker *self) {
    double deadline = om_now_ms() + spin_ms;
    for (unsigned spin = 1; !atomic_load(&self->called) && !atomic_load(&self->hurried); spin++) {
        spin_once(spin);
        if (spin % SPINS_PER_YIELD == 0 && om_now_ms() > deadline) {
            return;
        }
    }
}

static void work_until_called(worker *self) {
    while (!atomic_load(&self->called)) {
        atomic_store(&self->hurried, false);
        atomic_store(&self->offered, false);
        om_idle_fn *idle = atomic_load(&pool.idle);
        if (!idle || !idle((int)(self - pool.workers))) {
            return;
        }
    }
}

static void sleep_until_wanted(worker *self) {
    pthread_mutex_lock(&self->lock);
    atomic_store(&self->asleep, true);
    while (!atomic_load(&self->called) && !atomic_load(&self->offered)) {
        pthread_cond_wait(&self->wake, &self->lock);
    }
    atomic_store(&self->asleep, false);
    pthread_mutex_unlock(&self->lock);
}

static void await_call(worker *self) {
    for (spin_for_call(self); !atomic_load(&self->called); spin_for_call(self)) {
        work_until_called(self);
        sleep_until_wanted(self);
    }
    atomic_store(&self->called, false);
    /* Whoever was waiting runs jobs again. */
    atomic_store_explicit(&self->hurried, false, memory_order_relaxed);
}

static void wake(worker *sleeper) {
    if (atomic_load(&sleeper->asleep)) {
        pthread_mutex_lock(&sleeper->lock);
        pthread_cond_signal(&sleeper->wake);
        pthread_mutex_unlock(&sleeper->lock);
    }
}

/* A worker inherits the affinity of the first caller, which a server may have pinned to one core.
 * So it also takes the cores of the process's main thread. */
static void widen_affinity(void) {
    cpu_set_t own[OM_CPU_SETS];
    cpu_set_t of_main[OM_CPU_SETS];
    if (sched_getaffinity(0, sizeof own, own) == 0 &&
        sched_getaffinity(getpid(), sizeof of_main, of_main) == 0) {
        CPU_OR_S(sizeof own, own, own, of_main);
        sched_setaffinity(0, sizeof own, own);
    }
}

static void *work(void *argument) {
    worker *self = argument;
    int thread = (int)(self - pool.workers);
    widen_affinity();
    pthread_setname_np(pthread_self(), "ommat");
    om_float_mode_swap(OM_KERNEL_FLOAT_MODE);
    for (;;) {
        await_call(self);
        atomic_fetch_add(&pool.inside, 1);
        if (atomic_load(&pool.open) && thread < pool.threads) {
            run_tasks(thread);
        }
        atomic_fetch_sub(&pool.inside, 1);
    }
    return NULL;
}

/* Threads do not survive a fork, so the child starts its own. */
static void forget_workers(void) {
    memset(&pool, 0, sizeof pool);
}

static void watch_forks(void) {
    pthread_atfork(NULL, NULL, forget_workers);
}

static void start_workers(int count) {
    /* Workers inherit this mask, which leaves the program's signals to its own threads. */
    sigset_t all;
    sigset_t previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    while (pool.started < count) {
        worker *next = &pool.workers[pool.started + 1];
        pthread_mutex_init(&next->lock, NULL);
        pthread_cond_init(&next->wake, NULL);
        pthread_t handle;
        if (pthread_create(&handle, NULL, work, next) != 0) {
            break;
        }
        pthread_detach(handle);
        pool.started++;
    }
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
}

static void prepare_for_forks(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
}

/* How many of so many threads there are, counting the caller. */
static int muster(int threads) {
    if (pool.started < threads - 1 && !atomic_exchange(&pool.starting, true)) {
        start_workers(threads - 1);
        atomic_store(&pool.starting, false);
    }
    return (int)om_min(threads, pool.started + 1);
}

void om_pool_offer(int threads, om_idle_fn *idle, bool urgent) {
    prepare_for_forks();
    atomic_store(&pool.idle, idle);
    for (int thread = muster(threads) - 1; thread > 0; thread--) {
        if (urgent) {
            atomic_store(&pool.workers[thread].hurried, true);
        }
        atomic_store(&pool.workers[thread].offered, true);
        wake(&pool.workers[thread]);
    }
}

static bool take_pool(void) {
    prepare_for_forks();
    return !atomic_exchange(&pool.taken, true);
}

static void run_on_pool(int threads, int64_t count, om_task_fn *run, void *job) {
    pool.threads = muster(threads);
    pool.run = run;
    pool.job = job;
    for (int thread = 0; thread < pool.threads; thread++) {
        atomic_store_explicit(&pool.ranges[thread].next, count * thread / pool.threads,
                              memory_order_relaxed);
        pool.ranges[thread].end = count * (thread + 1) / pool.threads;
    }
    atomic_store(&pool.open, true);
    for (int thread = 1; thread < pool.threads; thread++) {
        atomic_store(&pool.workers[thread].called, true);
        wake(&pool.workers[thread]);
    }
    run_tasks(0);
    atomic_store(&pool.open, false);
    for (unsigned spin = 1; atomic_load(&pool.inside); spin++) {
        spin_once(spin);
    }
}

void om_parallel(int threads, int64_t count, om_task_fn *run, void *job) {
    uint64_t callers_mode = om_float_mode_swap(OM_KERNEL_FLOAT_MODE);
    if (threads > 1 && count > 1 && take_pool()) {
        run_on_pool((int)om_min(threads, count), count, run, job);
        atomic_store(&pool.taken, false);
    } else {
        for (int64_t task = 0; task < count; task++) {
            run(job, task, 0);
        }
    }
    om_float_mode_swap(callers_mode);
}
