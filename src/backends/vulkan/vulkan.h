/* The back end for GPUs. */
#ifndef OM_BACKENDS_VULKAN_VULKAN_H
#define OM_BACKENDS_VULKAN_VULKAN_H

#include "graph/backend.h"

extern const om_backend om_vulkan_backend;

/* NULL past the last. */
const om_gpu_info *om_vulkan_gpu(int index);

#endif
