/** Where ops run, and what this machine offers. */
#ifndef OMMAT_DEVICE_H
#define OMMAT_DEVICE_H

#include <ommat/status.h>

/** The arithmetic of the heavy ops. Tensors keep their own types in every one. */
typedef enum om_precision {
    OM_PRECISION_DEFAULT = 0, /**< What the types say: f32, or int8 for a quantized model. */
    OM_PRECISION_F32 = 1,
    /** Convolutions, dense layers and their gradients round both factors to bf16, and sum in f32.
     *  A device keeps f32 for a layer that is faster so. */
    OM_PRECISION_BF16 = 2,
    /** On a GPU, convolutions and dense layers round both factors to f16, and sum in f32. Their
     *  gradients stay in f32. */
    OM_PRECISION_F16 = 3,
    OM_PRECISION_INT8 = 4, /**< As the default, but a model that is not quantized is refused. */
} om_precision;

/** Where and how a context, a function or a model computes. */
typedef struct om_device_options {
    size_t size;            /**< Set by OM_DEVICE. */
    const char *device;     /**< "cpu" (the default), "reference", "vulkan" or "vulkan:N". */
    int32_t threads;        /**< At most 256. 0 means om_default_threads(). */
    int32_t reserved;       /**< Zero. */
    om_precision precision; /**< One that the device lacks is refused. */
    int32_t reserved2;      /**< Zero. */
} om_device_options;

#define OM_DEVICE(...) (&(om_device_options){.size = sizeof(om_device_options), __VA_ARGS__})

/** The name of device number index, or NULL past the last. From number 2 on, it looks for GPUs. */
OM_API const char *om_device_name(int index);

/** A Vulkan device. The library owns it, and later releases may add fields. */
typedef struct om_gpu_info {
    const char *device; /**< "vulkan:0" */
    const char *name, *driver;
    int64_t memory_bytes;
    int64_t tensor_bytes; /**< The most in one tensor. */
    int32_t subgroup_size;
    bool software;    /**< It is the processor in disguise. */
    bool timestamps;  /**< om_function_profile needs them. */
    bool dot_product; /**< For int8. */
    bool matrices;    /**< Cooperative matrices, for f16. */
} om_gpu_info;

/** The device "vulkan:index", or NULL past the last. Real GPUs come first, and "vulkan" is number
 *  0. If there is none, opening "vulkan" fails with the reason. */
OM_API const om_gpu_info *om_gpu_describe(int index);

/** "f32", "bf16", "f16" or "int8"; NULL for the default, and past the last. */
OM_API const char *om_precision_name(om_precision precision);

/** Whether a device, or for NULL the default one, has a precision on this machine. */
OM_API bool om_device_has_precision(const char *device, om_precision precision);

/** The cores that this process may use, given its affinity and its container's quota. */
OM_API int om_default_threads(void);

/** Names the instruction set of the "cpu" device: "avx512", "avx2", "neon" or "generic".
 *
 *  It is the best that the processor has, unless the environment variable OMMAT_ISA names a lower
 *  one. Fails if OMMAT_ISA names one that is unknown or that the processor lacks. */
OM_API om_status om_cpu_isa(const char **isa);

/** Likewise for its int8 kernels: "avx512_vnni", "avx_vnni", "avx2", "neon_dot" or "generic". */
OM_API om_status om_cpu_int8_isa(const char **isa);

/** Measures the fp32 multiply-add peak of the "cpu" device on options->threads threads, in GFLOP/s.
 *  Takes about 0.1 s. */
OM_API om_status om_cpu_peak(const om_device_options *options, double *gflops);

#endif
