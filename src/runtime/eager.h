/* The inside of a context that runs its ops. */
#ifndef OM_RUNTIME_EAGER_H
#define OM_RUNTIME_EAGER_H

#include "graph/context.h"
#include "runtime/eager_plans.h"

typedef struct om_eager {
    om_context context;
    om_device device;
    om_recycler *recycler;
    om_eager_plans plans;
    void *workspace;
    size_t workspace_bytes;
} om_eager;

/* For a context that is not tracing. */
static inline om_eager *om_eager_of(om_context *ctx) {
    return (om_eager *)ctx;
}

/* Between tensors of one shape and type, in any layouts. */
om_status om_eager_copy(om_eager *eager, om_tensor *from, om_tensor *to);

#endif
