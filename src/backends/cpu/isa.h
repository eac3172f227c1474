/* The cpu device's settings for each instruction set. */
#ifndef OM_BACKENDS_CPU_ISA_H
#define OM_BACKENDS_CPU_ISA_H

#include "backends/cpu/kernels.h"

#include <ommat/status.h>

typedef struct om_cpu_settings {
    const om_cpu_kernels *kernels;
    /* For tests and benchmarks: the convolution algorithm to use wherever it applies, or NULL. */
    const char *algorithm;
} om_cpu_settings;

/* The instruction sets that this processor can run, best first; NULL past the last. */
const om_cpu_settings *om_cpu_available(int index);

/* The best of them, or the one that OMMAT_ISA names. */
om_status om_cpu_select(const om_cpu_settings **settings);

#endif
