/* Shaders compiled with their constants, shared by all of a device's programs. */
#ifndef OM_BACKENDS_VULKAN_PIPELINES_H
#define OM_BACKENDS_VULKAN_PIPELINES_H

#include "backends/vulkan/work.h"

typedef struct om_vk_pipeline {
    const om_vk_shader *shader;
    int32_t constants[OM_VK_CONSTANTS];
    VkDescriptorSetLayout bindings;
    VkPipelineLayout layout;
    VkPipeline handle;
    VkResult result;
    int references;
    struct om_vk_pipeline *next;
} om_vk_pipeline;

/* Sets gpu->pipelines and gpu->memo. The caller holds the lock. */
om_status om_vk_pipelines_create(om_vk_gpu *gpu);

/* Finds or compiles one for each dispatch of the works, in order. The caller releases the array,
 * which ends with NULL, even if this fails. */
om_status om_vk_pipelines_acquire(om_vk_gpu *gpu, om_vk_work *const *works, int count,
                                  om_vk_pipeline ***pipelines);

/* NULL is allowed. */
void om_vk_pipelines_release(om_vk_gpu *gpu, om_vk_pipeline **pipelines);

#endif
