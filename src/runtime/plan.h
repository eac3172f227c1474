/* A graph compiled for one device and one set of input shapes. Immutable, so threads can share it:
 * each brings its own workspace. */
#ifndef OM_RUNTIME_PLAN_H
#define OM_RUNTIME_PLAN_H

#include "graph/backend.h"
#include "graph/captures.h"

/* Hears of each variable as a step on the host assigns it, and with NULL of each step's end. A
 * failure ends the run. */
typedef struct om_watcher {
    om_status (*watch)(void *user, const om_tensor *written);
    void *user;
} om_watcher;

typedef struct om_plan {
    om_graph graph;
    om_captures captures;
    om_step *steps;        /* One for each node. */
    om_address *addresses; /* One for each value. */
    size_t arena_bytes, scratch_bytes, thread_stride;
    size_t workspace_bytes; /* The arena, the shared scratch, then each thread's. */
    bool is_share;
    bool interruptible; /* Between its steps. */
    om_watcher watcher;
    const om_backend *backend;
    om_program *program; /* If the back end links one. Then there is no workspace. */
} om_plan;

/* Takes over graph, even when it fails. The caller frees the plan in either case. */
om_status om_plan_compile(om_graph *graph, const om_device *device, om_weight_cache *cache,
                          om_plan *plan);

/* The same in parts, for a caller that runs the passes on plan->graph in between. */
void om_plan_start(om_graph *graph, const om_device *device, om_plan *plan);
om_status om_plan_assemble(om_plan *plan, const om_device *device, om_weight_cache *cache);

void om_plan_free(om_plan *plan);

/* Whether a tensor that it took for a constant has been assigned since. */
bool om_plan_is_stale(const om_plan *plan);

/* timeline may be NULL. */
om_status om_plan_run(const om_plan *plan, om_tensor *const *inputs, om_tensor *const *outputs,
                      void *workspace, om_timeline *timeline);

#endif
