/* What a back end must offer. */
#ifndef OM_GRAPH_BACKEND_H
#define OM_GRAPH_BACKEND_H

#include "graph/graph.h"
#include "graph/weight_cache.h"

#include <ommat/function.h>

typedef struct om_backend om_backend;

/* The most that one fused loop may have. */
typedef struct om_loop_limits {
    int inputs, instructions, results;
} om_loop_limits;

typedef struct om_device {
    const om_backend *backend;
    int number;       /* Among the back end's. */
    const char *name; /* It lasts as long as the process. */
    om_loop_limits loops;
    int64_t tensor_bytes; /* The most that one may have; 0 for any number. */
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
    void *state;                        /* From om_alloc; freed with the step. */
    void (*destroy_state)(void *state); /* In place of om_free, or NULL. */
    size_t result_bytes;                /* In the arena, if the back end pads its result; or 0. */
    om_weights *weights;                /* Released with the step. */
    size_t scratch_bytes, thread_scratch_bytes;
    /* The steps just before and after, if this one runs them along with itself. They are then
     * joined. */
    const om_step *prologue, *epilogue;
    bool joined;

    char kernel[OM_NAME_BYTES];
};

/* Where a value is during a run. */
typedef struct om_address {
    enum { OM_IN_ARENA, OM_IN_INPUT, OM_IN_OUTPUT, OM_IN_TENSOR } kind;
    size_t place; /* An offset in the arena, or the number of an input or an output. */
    const om_tensor *tensor;
} om_address;

/* For one that is not in the arena. */
static inline void *om_address_data(const om_address *address, om_tensor *const *inputs,
                                    om_tensor *const *outputs) {
    return address->kind == OM_IN_INPUT    ? inputs[address->place]->data
           : address->kind == OM_IN_OUTPUT ? outputs[address->place]->data
                                           : address->tensor->data;
}

/* A step of a timed run, or a part of one. */
typedef struct om_interval {
    const om_node *node;
    const om_node *prologue, *epilogue; /* Or NULL. */
    const char *kernel;
    om_step_kind kind;
    double flops, start_ms, ms;
} om_interval;

/* A run fills it, and its caller frees the items. */
typedef struct om_timeline {
    om_interval *items;
    int count;
} om_timeline;

/* A device with memory of its own links all a plan's steps into one program, which outlives none of
 * them, and runs that in their place. */
typedef struct om_program om_program;

typedef struct om_linkage {
    const om_step *steps;
    int step_count;
    const om_address *addresses; /* By value index. */
    size_t arena_bytes;
    bool is_kept; /* For more than one run. */
} om_linkage;

struct om_backend {
    const char *name;
    om_layout image_layout; /* Of the rank-4 values that it computes. */

    bool runs_loops; /* In place of single elementwise ops and reductions: see ops/loop.h. */

    size_t alignment; /* Of values in the arena; 0 for a cache line. */

    /* Fills device->settings, and may change its name and lower its limits. NULL for neither. */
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

    /* NULL if steps run on the host. timeline may be NULL. */
    om_status (*link)(const om_device *device, const om_linkage *linkage, om_program **program);
    om_status (*run)(om_program *program, om_tensor *const *inputs, om_tensor *const *outputs,
                     om_timeline *timeline);
    void (*unlink)(om_program *program);
};

#endif
