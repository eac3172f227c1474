/* Copying a box of elements between two arrays, each with its own strides. */
#ifndef OM_BACKENDS_CPU_STRIDED_COPY_H
#define OM_BACKENDS_CPU_STRIDED_COPY_H

#include "graph/graph.h"

typedef struct om_copy_axis {
    int64_t count, from_stride, to_stride;
} om_copy_axis;

/* Offsets and strides count units, which are floats or bytes: a wider element is one more axis. */
typedef struct om_strided_copy {
    om_copy_axis axes[OM_MAX_RANK + 1];
    int rank;
    bool of_bytes;
    int64_t from_offset, to_offset;

    /* Set by om_strided_copy_plan. A task is a block of the last two axes. */
    int64_t block_rows, block_length, tasks;
} om_strided_copy;

/* In units, and in the value's own layout. */
int64_t om_unit_stride(const om_value *value, int axis);

/* Each value's axes and strides, over the box that both have room for. Axis i of to goes with axis
 * from_axes[i] of from, or with axis i if that is NULL. */
om_strided_copy om_strided_copy_between(const om_value *from, const int64_t *from_axes,
                                        const om_value *to);

/* Reorders and merges the axes, and cuts tasks. */
void om_strided_copy_plan(om_strided_copy *copy);

void om_strided_copy_run(const om_strided_copy *copy, const void *from, void *to, int threads);

#endif
