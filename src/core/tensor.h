/* The inside of a tensor. */
#ifndef OM_CORE_TENSOR_H
#define OM_CORE_TENSOR_H

#include "core/dtype.h"
#include "core/mapping.h"
#include "core/recycler.h"
#include "core/shape.h"

struct om_tensor {
    om_shape shape;
    om_dtype dtype;
    om_layout layout;
    void *data;
    uint64_t id;           /* Never reused, and renewed by om_assign, so caches may key on it. */
    om_recycler *recycler; /* Where owned data returns to, or NULL. */
    om_mapping *mapping;   /* The file that data points into, or NULL. */
    om_tensor *whole;      /* The tensor that data points into, or NULL. */
    void (*release)(void *owner); /* Of borrowed data, or NULL. */
    void *owner;
    atomic_int references;
    bool owns_data;
};

/* A zeroed fp32 tensor. */
om_status om_tensor_new(const om_shape *shape, om_layout layout, om_tensor **tensor);

om_status om_tensor_new_typed(const om_shape *shape, om_dtype dtype, om_layout layout,
                              om_tensor **tensor);

/* A tensor with leftover contents. */
om_status om_tensor_recycled(om_recycler *recycler, const om_shape *shape, om_dtype dtype,
                             om_layout layout, om_tensor **tensor);

/* A read-only, row-major tensor at an offset into a file, which it keeps mapped. The caller
 * has checked the offset's range. Only a filter may be unaligned: see om_filter_at. */
om_status om_tensor_in_mapping(const om_shape *shape, om_dtype dtype, om_mapping *mapping,
                               size_t offset, om_tensor **tensor);

/* A read-only view of a range of the first axis, which keeps whole alive. */
om_status om_tensor_rows(om_tensor *whole, int64_t first, int64_t count, om_tensor **rows);

/* Copies a mapped tensor's elements into memory of its own, so that they can be written. */
om_status om_tensor_make_writable(om_tensor *tensor);

/* Gives a tensor whose elements were written a new id. */
void om_tensor_renew(om_tensor *tensor);

/* The axis at a position, counted from the outermost. */
int om_axis_in_memory(om_layout layout, int position);

/* The distance in elements between neighbours along each axis. */
void om_layout_strides(const om_shape *shape, om_layout layout, int64_t *strides);

/* With one channel or one pixel, both layouts are the same bytes. */
bool om_layout_matters(const om_shape *shape);

size_t om_tensor_bytes(const om_tensor *tensor);

/* b may be NULL. */
static inline bool om_tensors_overlap(const om_tensor *a, const om_tensor *b) {
    uintptr_t first = (uintptr_t)a->data;
    uintptr_t second = b ? (uintptr_t)b->data : 0;
    return b && first < second + om_tensor_bytes(b) && second < first + om_tensor_bytes(a);
}

/* Whether layout is one that a tensor of this shape can have. */
om_status om_layout_check(const om_shape *shape, om_layout layout);

#endif
