/** Where ops run, and what this machine offers. */
#ifndef OMMAT_DEVICE_H
#define OMMAT_DEVICE_H

#include <ommat/status.h>

typedef struct om_device_options {
    size_t size;        /**< Set by OM_DEVICE. */
    const char *device; /**< "cpu" (the default) or "reference". */
    int32_t threads;    /**< At most 256. 0 means om_default_threads(). */
    int32_t reserved;   /**< Zero. */
} om_device_options;

#define OM_DEVICE(...) (&(om_device_options){.size = sizeof(om_device_options), __VA_ARGS__})

/** The name of device number index, or NULL past the last. */
OM_API const char *om_device_name(int index);

/** The cores that this process may use, given its affinity and its container's quota. */
OM_API int om_default_threads(void);

/** Names the instruction set of the "cpu" device: "avx512", "avx2", "neon" or "generic".
 *
 *  It is the best that the processor has, unless the environment variable OMMAT_ISA names a lower
 *  one. Fails if OMMAT_ISA names one that is unknown or that the processor lacks. */
OM_API om_status om_cpu_isa(const char **isa);

/** Measures the fp32 multiply-add peak of the "cpu" device on options->threads threads, in GFLOP/s.
 *  Takes about 0.1 s. */
OM_API om_status om_cpu_peak(const om_device_options *options, double *gflops);

#endif
