#include "tasks/verify/compare.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

/* Where the element with this row-major index lies. */
static int64_t place_of(const om_tensor *tensor, int64_t index) {
    if (tensor->layout == OM_NCHW) {
        return index;
    }
    int64_t channels = tensor->shape.dims[OM_C];
    int64_t pixels = tensor->shape.dims[OM_H] * tensor->shape.dims[OM_W];
    int64_t plane = index / pixels;
    return (plane / channels * pixels + index % pixels) * channels + plane % channels;
}

static double number_at(const om_tensor *tensor, int64_t index) {
    return om_number_at(tensor->data, tensor->dtype, place_of(tensor, index));
}

static int64_t integer_at(const om_tensor *tensor, int64_t index) {
    return ((const int64_t *)tensor->data)[place_of(tensor, index)];
}

static double distance_at(const om_tensor *expected, const om_tensor *got, int64_t index) {
    if (expected->dtype == OM_I64) { /* As doubles, large neighbours would be equal. */
        int64_t a = integer_at(expected, index);
        int64_t b = integer_at(got, index);
        return (double)(a > b ? (uint64_t)a - (uint64_t)b : (uint64_t)b - (uint64_t)a);
    }
    double a = number_at(expected, index);
    double b = number_at(got, index);
    if (isfinite(a) && isfinite(b)) {
        return fabs(a - b);
    }
    return a == b || (isnan(a) && isnan(b)) ? 0 : INFINITY;
}

typedef struct number_text {
    char text[32];
} number_text;

static number_text format_at(const om_tensor *tensor, int64_t index) {
    number_text number;
    if (tensor->dtype == OM_I64) {
        (void)snprintf(number.text, sizeof number.text, "%" PRId64, integer_at(tensor, index));
    } else {
        (void)snprintf(number.text, sizeof number.text, "%.9g", number_at(tensor, index));
    }
    return number;
}

static om_shape position_of(om_shape shape, int64_t index) {
    for (int axis = shape.rank - 1; axis >= 0; axis--) {
        int64_t length = shape.dims[axis];
        shape.dims[axis] = index % length;
        index /= length;
    }
    return shape;
}

om_difference om_difference_of(const om_tensor *expected, const om_tensor *got,
                               om_tolerance tolerance) {
    om_difference found = {0};
    const om_shape *shape = &expected->shape;
    if (expected->dtype != got->dtype || !om_shape_equal(shape, &got->shape)) {
        found = (om_difference){.fails = true, .share = INFINITY};
        (void)snprintf(found.text, sizeof found.text, "expected %s %s, got %s %s",
                       om_dtype_name(expected->dtype), om_shape_format(shape).text,
                       om_dtype_name(got->dtype), om_shape_format(&got->shape).text);
        return found;
    }
    om_bounds bounds = om_dtype_is_float(expected->dtype) ? tolerance.floats : tolerance.integers;
    int64_t count = om_shape_count(shape);
    int64_t outside = 0;
    int64_t worst = -1;
    double worst_distance = 0;
    for (int64_t i = 0; i < count; i++) {
        double distance = distance_at(expected, got, i);
        if (distance == 0) {
            continue;
        }
        double allowed =
            isinf(distance) ? 0 : bounds.atol + bounds.rtol * fabs(number_at(expected, i));
        double share = allowed > 0 ? distance / allowed : INFINITY;
        outside += distance > allowed;
        if (share > found.share || (share == found.share && distance > worst_distance)) {
            found.share = share;
            worst_distance = distance;
            worst = i;
        }
    }
    found.fails = outside > 0;
    if (worst >= 0) {
        om_shape position = position_of(*shape, worst);
        (void)snprintf(found.text, sizeof found.text,
                       "at %s expected %s, got %s; %" PRId64 " of %" PRId64
                       " elements are outside atol %.3g, rtol %.3g",
                       om_shape_format(&position).text, format_at(expected, worst).text,
                       format_at(got, worst).text, outside, count, bounds.atol, bounds.rtol);
    }
    return found;
}

double om_largest_magnitude(const om_tensor *tensor) {
    double largest = 0;
    for (int64_t i = om_shape_count(&tensor->shape) - 1; i >= 0; i--) {
        double magnitude = fabs(om_number_at(tensor->data, tensor->dtype, i));
        largest = isfinite(magnitude) && magnitude > largest ? magnitude : largest;
    }
    return largest;
}
