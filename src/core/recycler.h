/* Freed buffers, kept for the next request of the same size. A fresh one from the system costs more
 * in page faults than most ops take to fill it. Beyond the most that was in use at once, it holds
 * half as much again, or 128 MiB. */
#ifndef OM_CORE_RECYCLER_H
#define OM_CORE_RECYCLER_H

#include <stddef.h>

typedef struct om_recycler om_recycler;

/* NULL when memory runs out. */
om_recycler *om_recycler_create(void);

/* Frees the idle buffers, and the recycler once the last of the others is back. NULL is allowed. */
void om_recycler_close(om_recycler *recycler);

/* Like om_buffer_alloc, but not zeroed, and not aligned if it is tiny. For one thread at a time. */
void *om_recycler_take(om_recycler *recycler, size_t bytes);

/* From any thread, even after closing. It takes no lock, so a fork cannot leave one held. */
void om_recycler_give(om_recycler *recycler, void *buffer, size_t bytes);

#endif
