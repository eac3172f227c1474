/* The microkernels of elementwise ops. kernels.h has the general terms. */
#ifndef OM_BACKENDS_CPU_ELEMENT_KERNELS_H
#define OM_BACKENDS_CPU_ELEMENT_KERNELS_H

#include "ops/elementwise.h"

/* One op on count elements. out may be one of the inputs. */
typedef void om_element_fn(const float *const *in, float *out, int64_t count);

typedef struct om_element_kernels {
    om_element_fn *of[OM_ELEMENTS];
} om_element_kernels;

#endif
