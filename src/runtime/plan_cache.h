/* A function's most recently used plans, and workspaces to run them in. Thread-safe. */
#ifndef OM_RUNTIME_PLAN_CACHE_H
#define OM_RUNTIME_PLAN_CACHE_H

#include "runtime/plan.h"

#include <pthread.h>

enum { OM_CACHED_PLANS = 8 };

/* What a plan is compiled for. */
typedef struct om_signature {
    om_tensor *const *inputs;
    om_tensor *const *outputs; /* For their layouts. The array or any of them may be NULL. */
    bool is_share;             /* Of a batch, for one thread: see shares.h. */
} om_signature;

static inline om_layout om_wanted_layout(const om_signature *signature, int output) {
    const om_tensor *tensor = signature->outputs ? signature->outputs[output] : NULL;
    return tensor ? tensor->layout : OM_NCHW;
}

typedef om_status om_compile_fn(void *user, const om_signature *signature, om_weight_cache *weights,
                                om_plan *plan);

typedef struct om_plan_cache {
    om_compile_fn *compile;
    void *user;
    /* Guards weights. It is apart from lock, so that compiling holds up no plan that is ready. */
    pthread_mutex_t compile_lock;
    om_weight_cache weights;
    pthread_mutex_t lock;
    struct om_cached_plan *plans[OM_CACHED_PLANS]; /* The latest first. */
    struct om_workspace *idle;
} om_plan_cache;

/* A plan and a workspace, the caller's until it returns them. */
typedef struct om_lease {
    const om_plan *plan;
    void *memory;
    struct om_cached_plan *entry;
    struct om_workspace *workspace;
} om_lease;

void om_plan_cache_init(om_plan_cache *cache, om_compile_fn *compile, void *user);
void om_plan_cache_free(om_plan_cache *cache);

om_status om_plan_cache_lease(om_plan_cache *cache, const om_signature *signature, om_lease *lease);
void om_plan_cache_return(om_plan_cache *cache, const om_lease *lease);

#endif
