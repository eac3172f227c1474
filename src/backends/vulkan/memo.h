/* What a device and its driver have taught us, kept on disk with the driver's own cache. A file
 * that is missing, damaged or cannot be written costs only time. */
#ifndef OM_BACKENDS_VULKAN_MEMO_H
#define OM_BACKENDS_VULKAN_MEMO_H

#include "backends/vulkan/gpu.h"

typedef struct om_vk_memo {
    VkPipelineCache compiled;
    struct om_vk_fact *facts;
    int count;
    bool changed;
} om_vk_memo;

/* Sets gpu->memo, if it is not set. The caller holds the lock. */
om_status om_vk_memo_load(om_vk_gpu *gpu);

void om_vk_memo_save(om_vk_gpu *gpu);

bool om_vk_recall(om_vk_gpu *gpu, uint64_t key, uint64_t *value);
void om_vk_remember(om_vk_gpu *gpu, uint64_t key, uint64_t value);

#endif
