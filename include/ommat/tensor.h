/** Arrays in host memory. */
#ifndef OMMAT_TENSOR_H
#define OMMAT_TENSOR_H

#include <ommat/status.h>

/** An array with a shape, an element type and a layout. It counts its references. */
typedef struct om_tensor om_tensor;

/** The type of elements. */
typedef enum om_dtype {
    OM_F32 = 0,
    OM_F64 = 1, /**< Only the "reference" device computes in it. */
    OM_I64 = 2, /**< For labels and counters. */
    OM_I8 = 3,  /**< For quantized values, as is OM_U8. */
    OM_U8 = 4,
} om_dtype;

/** The order of elements in memory. A batch of images has the dimensions [N, C, H, W] in either. */
typedef enum om_layout {
    OM_NCHW = 0, /**< Row-major, at any rank. */
    OM_NHWC = 1, /**< Channels last; rank 4 only. */
} om_layout;

typedef struct om_tensor_options {
    size_t size; /**< Set by OM_TENSOR. */
    om_dtype dtype;
    om_layout layout;
    void *data; /**< Memory to use without a copy, which must outlive every use of the tensor. */
    /** Unless NULL, it is called with owner when the last reference to the tensor goes: on any
     *  thread, and perhaps inside another call, so it must not call the library. */
    void (*release)(void *owner);
    void *owner;
} om_tensor_options;

#define OM_TENSOR(...) (&(om_tensor_options){.size = sizeof(om_tensor_options), __VA_ARGS__})

/** Makes a tensor, filled with zeros unless options->data is set.
 *
 *  The rank is at most 8, a dimension is from 0 to 2^31 - 1, and the product of the non-zero
 *  dimensions is at most 2^36. */
OM_API om_status om_tensor_create(int rank, const int64_t *dims, const om_tensor_options *options,
                                  om_tensor **tensor);

/** Takes another reference, and returns tensor. */
OM_API om_tensor *om_tensor_retain(om_tensor *tensor);

/** Gives up the caller's reference. NULL is allowed. */
OM_API void om_tensor_release(om_tensor *tensor);

/** A tensor's shape, number of elements, element type and layout. */
OM_API int om_tensor_rank(const om_tensor *tensor);
OM_API const int64_t *om_tensor_dims(const om_tensor *tensor);
OM_API size_t om_tensor_count(const om_tensor *tensor);
OM_API om_dtype om_tensor_dtype(const om_tensor *tensor);
OM_API om_layout om_tensor_layout(const om_tensor *tensor);

/** The elements. Change a constant or a parameter with om_assign: compiled functions would miss a
 *  write through this pointer, and a loaded model's tensors are read-only. */
OM_API void *om_tensor_data(const om_tensor *tensor);

#endif
