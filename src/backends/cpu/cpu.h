/* The tuned back end: channels last, fused, vectorized for the processor at hand. */
#ifndef OM_BACKENDS_CPU_CPU_H
#define OM_BACKENDS_CPU_CPU_H

#include "graph/backend.h"

extern const om_backend om_cpu_backend;

om_status om_cpu_measure_peak(int threads, double *gflops);

#endif
