/* The microkernels of elementwise ops. kernels.h has the general terms. */
#ifndef OM_BACKENDS_CPU_ELEMENT_KERNELS_H
#define OM_BACKENDS_CPU_ELEMENT_KERNELS_H

#include "ops/elementwise.h"

/* Rows of adjacent floats. A stride of 0 repeats one row. */
typedef struct om_rows {
    float *data;
    int64_t stride;
} om_rows;

/* One op on a block of rows by columns, both at least 1. out may be one of the inputs. */
typedef void om_element_fn(const om_rows *in, om_rows out, int64_t rows, int64_t columns);

typedef struct om_element_kernels {
    om_element_fn *of[OM_ELEMENTS];
} om_element_kernels;

#endif
