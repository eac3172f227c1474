/* The tensors that a context has been given, each with the one value that stands for it. */
#ifndef OM_GRAPH_CAPTURES_H
#define OM_GRAPH_CAPTURES_H

#include "graph/graph.h"

typedef struct om_capture {
    om_tensor *tensor;
    uint64_t id;        /* The tensor's, when it was captured. */
    om_value *initial;  /* Referenced, without its contents. */
    om_value *assigned; /* While tracing, the latest value stored in it; or NULL. */
} om_capture;

typedef struct om_captures {
    om_capture *items;
    int count;
} om_captures;

/* NULL if tensor is not among them. */
om_capture *om_captures_find(const om_captures *captures, const om_tensor *tensor);

/* NULL when memory runs out. */
om_capture *om_captures_add(om_captures *captures, om_tensor *tensor, om_value *value);

void om_captures_remove(om_captures *captures, om_capture *capture);

/* Removes those whose values have lost their contents. */
void om_captures_forget_unheld(om_captures *captures);

void om_captures_free(om_captures *captures);

#endif
