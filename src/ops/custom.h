/* An op that a user defines. */
#ifndef OM_OPS_CUSTOM_H
#define OM_OPS_CUSTOM_H

#include "graph/graph.h"

#include <ommat/ops/custom.h>

typedef struct om_custom_attrs {
    om_custom_run_fn *run;
    om_custom_rule_fn *jvp, *vjp;
    void *user;
    int64_t rank, dims[OM_MAX_RANK];
    char name[OM_NAME_BYTES];
} om_custom_attrs;

bool om_is_custom(const om_op *op);

/* For messages and profiles. */
static inline const char *om_op_name(const om_node *node) {
    return om_is_custom(node->op) ? ((const om_custom_attrs *)node->attrs)->name : node->op->name;
}

#endif
