/* Products of batches of matrices. */
#ifndef OM_OPS_MATMUL_H
#define OM_OPS_MATMUL_H

#include "graph/graph.h"

/* Batch axes line up from the last. Along one, an input of length 1 is repeated, and a result of
 * length 1 is the sum. So the op's derivatives are the op again, and copy nothing. */
typedef struct om_matmul_attrs {
    int64_t transposed[2];           /* Whether each input's matrices are read turned over. */
    int64_t rank, dims[OM_MAX_RANK]; /* The result's. */
} om_matmul_attrs;

extern const om_op om_op_matmul;

enum { OM_MAX_BATCH_RANK = OM_MAX_RANK - 2 };

/* A batch dimension, counted from the last; 1 past the first. */
static inline int64_t om_batch_dim(const om_shape *shape, int back) {
    return back < shape->rank - 2 ? shape->dims[shape->rank - 3 - back] : 1;
}

/* The length of such an axis, wherever it is not 1. */
static inline int64_t om_matmul_batch(const om_node *node, int back) {
    int64_t length = om_batch_dim(&node->in[0]->shape, back);
    return length != 1 ? length : om_batch_dim(&node->in[1]->shape, back);
}

static inline int64_t om_matmul_depth(const om_node *node) {
    const om_shape *a = &node->in[0]->shape;
    return a->dims[a->rank - (((const om_matmul_attrs *)node->attrs)->transposed[0] ? 2 : 1)];
}

#endif
