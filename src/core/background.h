/* Work that the pool's workers do while no kernel wants them. */
#ifndef OM_CORE_BACKGROUND_H
#define OM_CORE_BACKGROUND_H

#include <stdbool.h>

/* Does one short piece of a job, with denormals flushed; returns false if none was left. thread is
 * from 1 to the job's threads - 1, and no two pieces run at once with the same value. */
typedef bool om_piece_fn(void *job, int thread);

/* The owner sets the first three fields and zeroes the rest. */
typedef struct om_background {
    om_piece_fn *run;
    void *job;
    int threads;

    int running;
    bool offered;
    struct om_background *next;
} om_background;

/* Says that the job has new pieces. If urgent, the caller is waiting for them, so no kernel of its
 * own is about to come. Workers may be busy or absent: an owner that needs a piece does it itself.
 *
 * A fork waits for the pieces that are running, so the child finds none half done. */
void om_background_offer(om_background *work, bool urgent);

/* Waits for the job's running pieces; no other starts before the next offer. */
void om_background_withdraw(om_background *work);

#endif
