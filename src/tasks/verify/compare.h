/* Two tensors, element by element. */
#ifndef OM_TASKS_VERIFY_COMPARE_H
#define OM_TASKS_VERIFY_COMPARE_H

#include "core/tensor.h"

typedef struct om_bounds {
    double atol, rtol;
} om_bounds;

typedef struct om_tolerance {
    om_bounds floats, integers;
} om_tolerance;

typedef struct om_difference {
    bool fails;
    double share; /* Of its tolerance, that the worst element takes. */
    char text[640];
} om_difference;

/* The two may have different layouts. NaN matches NaN alone, and an infinity itself. */
om_difference om_difference_of(const om_tensor *expected, const om_tensor *got,
                               om_tolerance tolerance);

/* Of its finite elements. */
double om_largest_magnitude(const om_tensor *tensor);

#endif
