/* Dispatches as command buffers, with a barrier only where one depends on another. */
#ifndef OM_BACKENDS_VULKAN_RECORDING_H
#define OM_BACKENDS_VULKAN_RECORDING_H

#include "backends/vulkan/pipelines.h"

/* A dispatch that is ready to record. */
typedef struct om_vk_launch {
    const om_vk_dispatch *dispatch;
    const om_vk_pipeline *pipeline;
    const om_node *node;
    VkDescriptorSet set;
    VkDescriptorBufferInfo bindings[OM_VK_MOST_BINDINGS];
} om_vk_launch;

enum { OM_VK_TRACKED = 256 };

/* Recording cannot fail: the first failure sticks, and om_vk_recording_end returns it. */
typedef struct om_vk_recording {
    om_vk_gpu *gpu;
    VkCommandPool pool;
    VkCommandBuffer *buffers; /* Each is short enough for a driver's watchdog. */
    int count;
    om_status status;
    double flops; /* In the last buffer. */
    int launches;
    /* What has been touched since the last barrier. */
    struct {
        VkDescriptorBufferInfo range;
        bool is_written;
    } touched[OM_VK_TRACKED];
    int touched_count;
} om_vk_recording;

/* Returns NULL when memory runs out. */
om_vk_recording *om_vk_recording_begin(om_vk_gpu *gpu);
om_status om_vk_recording_end(om_vk_recording *recording);
void om_vk_recording_destroy(om_vk_recording *recording); /* NULL is allowed. */

void om_vk_record_launch(om_vk_recording *recording, const om_vk_launch *launch);

/* These are not tracked: the caller puts barriers around them. */
void om_vk_record_copy(om_vk_recording *recording, VkBuffer from, VkBuffer to, VkBufferCopy range);
void om_vk_record_zeros(om_vk_recording *recording, VkBuffer buffer);

/* Later shaders and copies wait for all earlier ones. The host sees the results after the fence. */
void om_vk_record_barrier(om_vk_recording *recording);

void om_vk_record_query_reset(om_vk_recording *recording, VkQueryPool queries, uint32_t count);

/* The time when all earlier work is done. Later shaders wait for that. */
void om_vk_record_timestamp(om_vk_recording *recording, VkQueryPool queries, uint32_t index);

#endif
