#include "core/shape.h"

#include "core/error.h"

#include <inttypes.h>
#include <stdio.h>

om_status om_shape_from(int rank, const int64_t *dims, om_shape *shape) {
    if (rank < 0 || (rank > 0 && !dims)) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "a shape needs a rank of 0 or more, and its dimensions");
    }
    if (rank > OM_MAX_RANK) {
        return OM_FAIL(OM_ERROR_LIMIT, "rank %d is past the limit of %d", rank, OM_MAX_RANK);
    }
    *shape = (om_shape){.rank = rank};
    for (int axis = 0; axis < rank; axis++) {
        shape->dims[axis] = dims[axis];
    }
    return om_shape_check(shape);
}

om_status om_shape_check(const om_shape *shape) {
    int64_t count = 1;
    for (int axis = 0; axis < shape->rank; axis++) {
        int64_t dim = shape->dims[axis];
        if (dim < 0) {
            return OM_FAIL(OM_ERROR_ARGUMENT, "shape %s has a negative dimension",
                           om_shape_format(shape).text);
        }
        if (dim > OM_MAX_DIM || dim > OM_MAX_ELEMENTS / count) {
            return OM_FAIL(OM_ERROR_LIMIT,
                           "shape %s is past the limit of 2^36 elements, or 2^31 - 1 on one axis",
                           om_shape_format(shape).text);
        }
        count *= dim ? dim : 1;
    }
    return OM_OK;
}

int64_t om_shape_product(const om_shape *shape, int first, int end) {
    int64_t product = 1;
    for (int axis = first; axis < end; axis++) {
        product *= shape->dims[axis];
    }
    return product;
}

int64_t om_shape_count(const om_shape *shape) {
    return om_shape_product(shape, 0, shape->rank);
}

bool om_shape_equal(const om_shape *a, const om_shape *b) {
    bool equal = a->rank == b->rank;
    for (int axis = 0; equal && axis < a->rank; axis++) {
        equal = a->dims[axis] == b->dims[axis];
    }
    return equal;
}

om_shape_text om_shape_format(const om_shape *shape) {
    om_shape_text out = {"["};
    size_t length = 1;
    for (int axis = 0; axis < shape->rank; axis++) {
        length += (size_t)snprintf(out.text + length, sizeof out.text - length, "%s%" PRId64,
                                   axis ? ", " : "", shape->dims[axis]);
    }
    out.text[length] = ']';
    return out;
}
