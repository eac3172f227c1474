/* Freed buffers, kept for the next request of the same size. A fresh one from the system costs more
 * in page faults than most ops take to fill it. For one thread at a time. */
#ifndef OM_CORE_RECYCLER_H
#define OM_CORE_RECYCLER_H

#include <stddef.h>

/* Zero is an empty one. Beyond the most that was in use at once, it holds half as much again, or
 * 128 MiB. */
typedef struct om_recycler {
    struct om_idle_buffer *idle; /* The latest first. */
    size_t used_bytes, most_used_bytes;
} om_recycler;

/* Like om_buffer_alloc, but not zeroed. */
void *om_recycler_take(om_recycler *recycler, size_t bytes);
void om_recycler_give(om_recycler *recycler, void *buffer, size_t bytes);

/* Frees the idle buffers. */
void om_recycler_empty(om_recycler *recycler);

#endif
