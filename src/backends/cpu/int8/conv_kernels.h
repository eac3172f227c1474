/* The contracts of the integer convolution's kernels. */
#ifndef OM_BACKENDS_CPU_INT8_CONV_KERNELS_H
#define OM_BACKENDS_CPU_INT8_CONV_KERNELS_H

typedef struct om_qconv_kernels {
    int panel;
} om_qconv_kernels;

#endif
