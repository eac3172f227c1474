#include "core/pool.h"
#include "support/test.h"

#include <dirent.h>
#include <fenv.h>
#include <float.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_TASKS = 64, MOST_THREADS = 4 };

typedef struct tally {
    int runs[MOST_TASKS];
    atomic_int inside[MOST_THREADS];
    atomic_int faults;
    int threads;
} tally;

static void count_task(void *job, int64_t task, int thread) {
    tally *t = job;
    volatile float tiny = FLT_MIN;
    bool alone = thread < t->threads && atomic_fetch_add(&t->inside[thread], 1) == 0;
    atomic_fetch_add(&t->faults, !alone || tiny / 2 != 0);
    t->runs[task]++;
    if (task % 8 == 0) {
        sched_yield();
    }
    atomic_fetch_sub(&t->inside[thread % MOST_THREADS], 1);
}

static int count_faults(int rounds) {
    int faults = 0;
    for (int round = 0; round < rounds; round++) {
        tally t = {.threads = 1 + round % MOST_THREADS};
        int count = round * 7 % (MOST_TASKS + 1);
        om_parallel(t.threads, count, count_task, &t);
        faults += t.faults;
        for (int task = 0; task < MOST_TASKS; task++) {
            faults += t.runs[task] != (task < count);
        }
    }
    return faults;
}

static void each_task_runs_once_with_denormals_flushed(void **state) {
    (void)state;
    assert_int_equal(count_faults(500), 0);
}

static void the_callers_float_mode_comes_back(void **state) {
    (void)state;
    fesetround(FE_UPWARD);
    assert_int_equal(count_faults(8), 0);
    volatile float tiny = FLT_MIN;
    assert_true(tiny / 2 > 0);
    assert_int_equal(fegetround(), FE_UPWARD);
    fesetround(FE_TONEAREST);
}

static void *call_pool(void *faults) {
    *(int *)faults = count_faults(200);
    return NULL;
}

static void callers_share_the_pool(void **state) {
    (void)state;
    pthread_t callers[3];
    int faults[3];
    for (int i = 0; i < 3; i++) {
        assert_int_equal(pthread_create(&callers[i], NULL, call_pool, &faults[i]), 0);
    }
    for (int i = 0; i < 3; i++) {
        pthread_join(callers[i], NULL);
        assert_int_equal(faults[i], 0);
    }
}

static void *call_pool_while_pinned(void *faults) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    return call_pool(faults);
}

static void count_cores(void *cores, int64_t task, int thread) {
    (void)task;
    cpu_set_t allowed;
    if (thread > 0 && sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
        *(atomic_int *)cores = CPU_COUNT(&allowed);
    }
    while (*(atomic_int *)cores == 0) {
        sched_yield();
    }
}

/* Runs first, so that the pinned thread is the one that starts the workers. */
static void a_pinned_caller_does_not_pin_the_workers(void **state) {
    (void)state;
    pthread_t caller;
    int faults = -1;
    assert_int_equal(pthread_create(&caller, NULL, call_pool_while_pinned, &faults), 0);
    pthread_join(caller, NULL);
    assert_int_equal(faults, 0);
    atomic_int cores = 0;
    om_parallel(2, 2, count_cores, &cores);
    cpu_set_t allowed;
    assert_int_equal(sched_getaffinity(0, sizeof allowed, &allowed), 0);
    assert_int_equal(cores, CPU_COUNT(&allowed));
}

/* Counts the pool's workers, and those of them that the scheduler has asleep. */
static void count_workers(int *workers, int *asleep) {
    *workers = *asleep = 0;
    DIR *tasks = opendir("/proc/self/task");
    for (struct dirent *entry = tasks ? readdir(tasks) : NULL; entry; entry = readdir(tasks)) {
        char text[320];
        (void)snprintf(text, sizeof text, "/proc/self/task/%s/stat", entry->d_name);
        FILE *file = entry->d_name[0] == '.' ? NULL : fopen(text, "r");
        if (file) {
            const char *name = fgets(text, sizeof text, file) ? strstr(text, "(ommat) ") : NULL;
            *workers += name != NULL;
            *asleep += name && name[strlen("(ommat) ")] == 'S';
            (void)fclose(file);
        }
    }
    if (tasks) {
        closedir(tasks);
    }
}

static void idle_workers_sleep(void **state) {
    (void)state;
    assert_int_equal(count_faults(8), 0);
    int workers = 0;
    int asleep = 0;
    for (int tries = 0; tries < 3000 && asleep < MOST_THREADS - 1; tries++) {
        usleep(10000);
        count_workers(&workers, &asleep);
    }
    assert_int_equal(workers, MOST_THREADS - 1);
    assert_int_equal(asleep, workers);
    assert_int_equal(count_faults(8), 0);
}

static void a_forked_child_can_use_the_pool(void **state) {
    (void)state;
#if defined(OMMAT_SANITIZED) || defined(TEST_UNDER_EMULATOR)
    skip(); /* Neither the sanitizers nor qemu support new threads after such a fork. */
#endif
    assert_int_equal(count_faults(8), 0);
    pid_t child = fork();
    if (child == 0) {
        _exit(count_faults(50) != 0);
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pinned_caller_does_not_pin_the_workers),
        cmocka_unit_test(each_task_runs_once_with_denormals_flushed),
        cmocka_unit_test(the_callers_float_mode_comes_back),
        cmocka_unit_test(callers_share_the_pool),
        cmocka_unit_test(idle_workers_sleep),
        cmocka_unit_test(a_forked_child_can_use_the_pool),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
