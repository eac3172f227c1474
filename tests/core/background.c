#include "core/background.h"
#include "core/pool.h"
#include "support/test.h"

#include <sched.h>
#include <stdatomic.h>

enum { THREADS = 3 };

typedef struct pile {
    atomic_int left, started, done, faults;
    atomic_int inside[THREADS];
    atomic_bool held; /* A piece does not end while this is set. */
} pile;

static bool take_piece(void *job, int thread) {
    pile *p = job;
    int left = atomic_load(&p->left);
    while (left > 0 && !atomic_compare_exchange_weak(&p->left, &left, left - 1)) {
    }
    if (left > 0) {
        bool alone = thread > 0 && thread < THREADS && atomic_fetch_add(&p->inside[thread], 1) == 0;
        atomic_fetch_add(&p->faults, !alone);
        atomic_fetch_add(&p->started, 1);
        do {
            sched_yield();
        } while (atomic_load(&p->held));
        atomic_fetch_sub(&p->inside[thread % THREADS], 1);
        atomic_fetch_add(&p->done, 1);
    }
    return left > 0;
}

static void await_count(atomic_int *count, int wanted) {
    while (atomic_load(count) < wanted) {
        sched_yield();
    }
}

static void count_task(void *job, int64_t task, int thread) {
    (void)task;
    (void)thread;
    atomic_fetch_add((atomic_int *)job, 1);
}

static void run_kernel(void) {
    atomic_int tasks = 0;
    om_parallel(THREADS + 1, 20, count_task, &tasks);
    assert_int_equal(tasks, 20);
}

/* A lost wake-up would hang it. */
static void workers_finish_every_offer_between_kernels(void **state) {
    (void)state;
    pile piles[2] = {0};
    om_background works[2] = {{.run = take_piece, .job = &piles[0], .threads = THREADS},
                              {.run = take_piece, .job = &piles[1], .threads = 2}};
    for (int round = 1; round <= 40; round++) {
        for (int i = 0; i < 2; i++) {
            atomic_store(&piles[i].left, 5);
            om_background_offer(&works[i], round % 3 == 0);
        }
        if (round % 2) {
            run_kernel();
        }
        await_count(&piles[0].done, 5 * round);
        await_count(&piles[1].done, 5 * round);
    }
    for (int i = 0; i < 2; i++) {
        om_background_withdraw(&works[i]);
        assert_int_equal(piles[i].faults, 0);
    }
}

static void a_kernel_never_waits_for_a_piece(void **state) {
    (void)state;
    pile p = {.left = 1000000, .held = true};
    om_background work = {.run = take_piece, .job = &p, .threads = THREADS};
    om_background_offer(&work, true);
    await_count(&p.started, THREADS - 1);
    run_kernel();
    assert_int_equal(p.done, 0);

    atomic_store(&p.held, false);
    om_background_withdraw(&work);
    int done = p.done;
    run_kernel();
    assert_int_equal(p.started, done);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(workers_finish_every_offer_between_kernels),
        cmocka_unit_test(a_kernel_never_waits_for_a_piece),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
