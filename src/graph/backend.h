/* What a back end must offer. */
#ifndef OM_GRAPH_BACKEND_H
#define OM_GRAPH_BACKEND_H

#include "graph/graph.h"
#include "graph/weight_cache.h"

typedef struct om_backend om_backend;

typedef struct om_device {
    const om_backend *backend;
    const void *settings; /* The back end's own. */
    int threads;
    om_precision precision;
} om_device;

typedef struct om_operands {
    const float *in[OM_MAX_NODE_INPUTS]; /* Cast, for other types. */
    union {
        float *out;
        float *outs[OM_MAX_NODE_OUTPUTS];
    };
    /* Scratch memory is aligned to a cache line, and holds whatever was left in it. A thread's is
     * at the same place in every step, so that it stays in that core's cache. */
    void *scratch;
    char *thread_scratch;
    size_t thread_stride;
    om_status *status; /* A step that fails, on bad labels say, ends the run with it. */
    const struct om_operands *prologue, *epilogue; /* Of the steps of those names. */
} om_operands;

static inline void *om_thread_scratch(const om_operands *operands, int thread) {
    return operands->thread_scratch + (size_t)thread * operands->thread_stride;
}

/* A node, ready to run. Running allocates nothing and leaves the step unchanged. */
typedef struct om_step om_step;
struct om_step {
    const om_node *node;
    om_weight_cache *cache; /* For preparing. NULL if no input is a constant. */
    int threads;            /* The device's, which a step with fewer tasks lowers. */
    unsigned in_place;      /* Bit i: the output may take the memory of input i. */
    void (*run)(const om_step *step, const om_operands *operands);
    void *state;         /* From om_alloc; freed with the step. */
    om_weights *weights; /* Released with the step. */
    size_t scratch_bytes, thread_scratch_bytes;
    /* The steps just before and after, if this one runs them along with itself. They are then
     * joined. */
    const om_step *prologue, *epilogue;
    bool joined;

    char kernel[OM_NAME_BYTES];
};

struct om_backend {
    const char *name;
    om_layout image_layout; /* Of the rank-4 values that it computes. */

    bool runs_loops; /* In place of single elementwise ops and reductions: see ops/loop.h. */

    /* Fills device->settings; NULL if there are none. */
    om_status (*open)(om_device *device);

    /* Of an opened device, for a precision other than the default. */
    bool (*has_precision)(const om_device *device, om_precision precision);

    /* Whether it can run a node that fusion proposes; NULL if it runs none. */
    bool (*supports_fused)(const om_node *node);

    /* Completes a step whose node, cache and threads are set. The node's output is not empty. */
    om_status (*prepare)(const om_device *device, om_step *step);

    /* Lets a heavy step take on the prepared loops beside it, either of which may be NULL. NULL if
     * it never does. */
    om_status (*join)(om_step *step, om_step *before, om_step *after);
};

#endif
