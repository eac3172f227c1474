/* The microkernels of reductions. kernels.h has the general terms. */
#ifndef OM_BACKENDS_CPU_REDUCE_KERNELS_H
#define OM_BACKENDS_CPU_REDUCE_KERNELS_H

#include "backends/cpu/element_kernels.h"

/* Folds a block of rows into one total for each column. */
typedef void om_fold_fn(om_rows in, int64_t rows, int64_t columns, double *totals);

typedef struct om_reduce_kernels {
    om_fold_fn *sum, *sum_of_squares, *max;
} om_reduce_kernels;

#endif
