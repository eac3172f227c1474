#include "core/recycler.h"

#include "core/memory.h"

#include <stdatomic.h>
#include <stdbool.h>

/* The heap recycles smaller ones by itself. */
enum { SMALLEST = 64 << 10 };

/* Aligning a smaller one takes longer than an op on it. */
enum { SMALLEST_ALIGNED = 1 << 10 };

/* A small network's buffers differ in size from layer to layer, so few serve twice in a step. */
enum { LEAST_SPARE = 128 << 20 };

/* Written over the start of the buffer. */
typedef struct om_idle_buffer {
    struct om_idle_buffer *next;
    size_t bytes;
} om_idle_buffer;

struct om_recycler {
    om_idle_buffer *idle; /* The latest first. */
    size_t used_bytes, most_used_bytes;
    _Atomic(om_idle_buffer *) returned; /* Since the last take; they still count as used. */
    atomic_int references;              /* Its owner's, and one for each buffer that is out. */
    atomic_bool closed;
};

om_recycler *om_recycler_create(void) {
    om_recycler *recycler = om_alloc(1, sizeof *recycler);
    if (recycler) {
        atomic_init(&recycler->references, 1);
    }
    return recycler;
}

static void collect(om_recycler *recycler) {
    om_idle_buffer *returned = atomic_exchange(&recycler->returned, NULL);
    om_idle_buffer **end = &returned;
    for (; *end; end = &(*end)->next) {
        recycler->used_bytes -= (*end)->bytes;
    }
    *end = recycler->idle;
    recycler->idle = returned;
}

static void *unlink_buffer(om_idle_buffer **link) {
    om_idle_buffer *buffer = *link;
    *link = buffer->next;
    return buffer;
}

/* Keeps the latest buffers that fit in room. */
static void trim(om_recycler *recycler, size_t room) {
    for (om_idle_buffer **link = &recycler->idle; *link;) {
        size_t bytes = (*link)->bytes;
        if (bytes <= room) {
            room -= bytes;
            link = &(*link)->next;
        } else {
            om_buffer_free(unlink_buffer(link), bytes);
        }
    }
}

void *om_recycler_take(om_recycler *recycler, size_t bytes) {
    if (bytes < SMALLEST) {
        return bytes < SMALLEST_ALIGNED ? om_resize(NULL, bytes, 1) : om_buffer_alloc(bytes);
    }
    collect(recycler);
    om_idle_buffer **link = &recycler->idle;
    while (*link && (*link)->bytes != bytes) {
        link = &(*link)->next;
    }
    size_t used = recycler->used_bytes + bytes;
    size_t most = used > recycler->most_used_bytes ? used : recycler->most_used_bytes;
    void *buffer = *link ? unlink_buffer(link) : NULL;
    if (!buffer) {
        trim(recycler, most + (most / 2 > LEAST_SPARE ? most / 2 : LEAST_SPARE) - used);
        buffer = om_buffer_alloc(bytes);
    }
    if (buffer) {
        recycler->used_bytes = used;
        recycler->most_used_bytes = most;
        atomic_fetch_add(&recycler->references, 1);
    }
    return buffer;
}

static void empty(om_recycler *recycler) {
    collect(recycler);
    trim(recycler, 0);
}

static void release(om_recycler *recycler) {
    if (atomic_fetch_sub(&recycler->references, 1) == 1) {
        empty(recycler);
        om_free(recycler);
    }
}

void om_recycler_give(om_recycler *recycler, void *buffer, size_t bytes) {
    if (bytes < SMALLEST || atomic_load(&recycler->closed)) {
        om_buffer_free(buffer, bytes);
    } else {
        om_idle_buffer *idle = buffer;
        *idle = (om_idle_buffer){atomic_load(&recycler->returned), bytes};
        while (!atomic_compare_exchange_weak(&recycler->returned, &idle->next, idle)) {
        }
    }
    if (bytes >= SMALLEST) {
        release(recycler);
    }
}

void om_recycler_close(om_recycler *recycler) {
    if (recycler) {
        atomic_store(&recycler->closed, true);
        empty(recycler);
        release(recycler);
    }
}
