/* The passes that compiling runs, in order. Verifying leaves some out, to find which is at fault.
 */
#ifndef OM_RUNTIME_PASS_LIST_H
#define OM_RUNTIME_PASS_LIST_H

#include "graph/backend.h"

typedef enum om_pass_role {
    OM_PASS_PORTABLE, /* The same on every device. These come first, and define int8's answers. */
    OM_PASS_OPTIONAL, /* Only for speed or memory. */
    OM_PASS_REQUIRED,
} om_pass_role;

/* It has one of the three functions. */
typedef struct om_pass {
    const char *name;
    om_pass_role role;
    om_status (*run)(om_graph *graph);
    om_status (*run_for_backend)(om_graph *graph, const om_backend *backend);
    om_status (*run_for_device)(om_graph *graph, const om_device *device);
} om_pass;

/* Ends with one that has no name. */
extern const om_pass om_passes[];

om_status om_pass_run(const om_pass *pass, om_graph *graph, const om_device *device);

#endif
