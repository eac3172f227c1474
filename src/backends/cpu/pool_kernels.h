/* The microkernels of pooling's derivatives and of moving elements. */
#ifndef OM_BACKENDS_CPU_POOL_KERNELS_H
#define OM_BACKENDS_CPU_POOL_KERNELS_H

typedef struct om_pool_kernels {
    void (*unused)(void);
} om_pool_kernels;

#endif
