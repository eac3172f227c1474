/* An eager context's plans for small graphs, which take longer to compile than to run. */
#ifndef OM_RUNTIME_EAGER_PLANS_H
#define OM_RUNTIME_EAGER_PLANS_H

#include "runtime/plan.h"

enum { OM_EAGER_SLOTS = 512, OM_KEY_WORDS = 512 };

/* All that a plan for some pending nodes depends on. */
typedef struct om_eager_key {
    uint64_t hash;
    int length;
    uint64_t words[OM_KEY_WORDS];
} om_eager_key;

/* Zero is an empty one. A new plan takes the place of any that has its slot. */
typedef struct om_eager_plans {
    struct om_keyed_plan *slots[OM_EAGER_SLOTS];
} om_eager_plans;

/* Returns false if the graph is not small. Otherwise inputs has the tensors that its nodes read, in
 * the order in which they first do. */
bool om_eager_key_make(const om_graph *pending, om_eager_key *key, om_tensor **inputs);

/* NULL if there is none. */
const om_plan *om_eager_plans_find(const om_eager_plans *plans, const om_eager_key *key);

/* Compiles graph, and takes it over, as om_plan_compile does. */
om_status om_eager_plans_add(om_eager_plans *plans, const om_eager_key *key, om_graph *graph,
                             const om_device *device, const om_plan **plan);

void om_eager_plans_free(om_eager_plans *plans);

#endif
