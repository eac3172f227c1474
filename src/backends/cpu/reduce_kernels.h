/* The microkernels of reductions. kernels.h has the general terms. */
#ifndef OM_BACKENDS_CPU_REDUCE_KERNELS_H
#define OM_BACKENDS_CPU_REDUCE_KERNELS_H

#include "backends/cpu/element_kernels.h"

#include <math.h>

/* Each folds a block of a few dozen rows at most into a running total for each column. */
typedef struct om_reduce_kernels {
    void (*sum)(om_rows in, int64_t rows, int64_t columns, double *totals);
    void (*max)(om_rows in, int64_t rows, int64_t columns, double *totals);
    void (*moments)(om_rows in, int64_t rows, int64_t columns, double *sums, double *squares);
} om_reduce_kernels;

/* Passes NaN on. */
static inline double om_larger(double a, double b) {
    return b > a || isnan(b) ? b : a;
}

#endif
