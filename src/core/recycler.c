#include "core/recycler.h"

#include "core/memory.h"

/* The heap recycles smaller ones by itself. */
enum { SMALLEST = 64 << 10 };

/* A small network's buffers differ in size from layer to layer, so few serve twice in a step. */
enum { LEAST_SPARE = 128 << 20 };

/* Written over the start of the buffer. */
typedef struct om_idle_buffer {
    struct om_idle_buffer *next;
    size_t bytes;
} om_idle_buffer;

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
        return om_buffer_alloc(bytes);
    }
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
    }
    return buffer;
}

void om_recycler_give(om_recycler *recycler, void *buffer, size_t bytes) {
    if (bytes < SMALLEST) {
        om_buffer_free(buffer, bytes);
        return;
    }
    om_idle_buffer *idle = buffer;
    *idle = (om_idle_buffer){recycler->idle, bytes};
    recycler->idle = idle;
    recycler->used_bytes -= bytes;
}

void om_recycler_empty(om_recycler *recycler) {
    trim(recycler, 0);
}
