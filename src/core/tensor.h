/* The inside of a tensor. */
#ifndef OM_CORE_TENSOR_H
#define OM_CORE_TENSOR_H

#include "core/mapping.h"
#include "core/shape.h"

#include <ommat/tensor.h>

#include <string.h>

struct om_tensor {
    om_shape shape;
    om_dtype dtype;
    om_layout layout;
    void *data;
    uint64_t id; /* Never reused, so caches may key on it. */
    bool owns_data;
    om_mapping *mapping; /* The file that data points into, or NULL. */
    atomic_int references;
};

/* A zeroed fp32 tensor. */
om_status om_tensor_new(const om_shape *shape, om_layout layout, om_tensor **tensor);

/* A read-only, row-major fp32 tensor at an offset into a file, which it keeps mapped. The caller
 * has checked the offset's range. Only a filter may be unaligned: see om_filter_at. */
om_status om_tensor_in_mapping(const om_shape *shape, om_mapping *mapping, size_t offset,
                               om_tensor **tensor);

/* Published files often leave their weights unaligned, and a copy would double a model's memory. So
 * a convolution's or a dense layer's weights are read through this. */
static inline float om_filter_at(const void *filter, int64_t index) {
    float value = 0;
    memcpy(&value, (const char *)filter + index * (int64_t)sizeof value, sizeof value);
    return value;
}

om_tensor *om_tensor_retain(om_tensor *tensor);

size_t om_tensor_bytes(const om_tensor *tensor);

/* Whether layout is one that a tensor of this shape can have. */
om_status om_layout_check(const om_shape *shape, om_layout layout);

#endif
