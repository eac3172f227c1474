/* A Vulkan buffer with memory of its own. */
#ifndef OM_BACKENDS_VULKAN_BUFFER_H
#define OM_BACKENDS_VULKAN_BUFFER_H

#include "backends/vulkan/gpu.h"

typedef struct om_vk_buffer {
    VkBuffer handle;
    VkDeviceMemory memory;
    char *mapped; /* NULL unless it is for the host. */
} om_vk_buffer;

/* The caller destroys it even if this fails. */
om_status om_vk_buffer_create(om_vk_gpu *gpu, size_t bytes, bool for_host, om_vk_buffer *buffer);
void om_vk_buffer_destroy(om_vk_gpu *gpu, om_vk_buffer *buffer);

#endif
