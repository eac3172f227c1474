/* The cpu device's settings for each instruction set. */
#ifndef OM_BACKENDS_CPU_ISA_H
#define OM_BACKENDS_CPU_ISA_H

#include "backends/cpu/kernels.h"

#include <ommat/status.h>

typedef struct om_cpu_settings {
    const om_cpu_kernels *kernels;
    /* For tests and benchmarks: the convolution algorithm to use wherever it applies, or NULL. With
     * bf16, it names one in bf16. */
    const char *algorithm;
    const struct om_int8_kernels *int8;
    const struct om_bf16_kernels *bf16; /* NULL unless that precision is asked for. */
    bool half_rate;  /* Its vector instructions take twice the cycles that estimates count. */
    bool has_adders; /* Beside its multipliers, so that crossed products pay. */
} om_cpu_settings;

static inline bool om_cpu_can_cross(const om_cpu_settings *settings) {
    return settings->has_adders && settings->kernels->crossed;
}

/* The instruction sets that this processor can run, best first; NULL past the last. */
const om_cpu_settings *om_cpu_available(int index);

/* Likewise for the integer kernels, which have more variants. */
const struct om_int8_kernels *om_int8_available(int index);

/* The best settings, or those that OMMAT_ISA names. */
om_status om_cpu_select(const om_cpu_settings **settings);

/* The same settings with bf16; NULL if the processor, or their instruction set, lacks it. */
const om_cpu_settings *om_cpu_with_bf16(const om_cpu_settings *settings);

#endif
