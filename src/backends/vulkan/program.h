/* A plan's works with their memory and their pipelines, recorded once. */
#ifndef OM_BACKENDS_VULKAN_PROGRAM_H
#define OM_BACKENDS_VULKAN_PROGRAM_H

#include "backends/vulkan/buffer.h"
#include "backends/vulkan/placement.h"
#include "backends/vulkan/recording.h"

struct om_program {
    om_vk_gpu *gpu;
    om_vk_work **works; /* They must outlive it. */
    int work_count;
    om_vk_placement placement;
    om_vk_buffer buffers[OM_VK_HOMES];
    om_vk_buffer staging; /* The host's side of the changing buffer, from its first port on. */
    om_vk_pipeline **pipelines;
    VkDescriptorPool descriptors;
    om_vk_launch *launches; /* Those that run once are gone after linking. */
    int launch_count;

    pthread_mutex_t lock; /* There is one arena, so runs take turns. */
    VkFence fence;
    VkQueryPool queries;
    om_vk_recording *recordings[2]; /* Plain, and timed. Each is made when it is first needed. */
};

/* Uploads the constants and packs them. For a trial, addresses is NULL and all values are zeros. */
om_status om_vk_link(om_vk_gpu *gpu, om_vk_work *const *works, int count,
                     const om_address *addresses, size_t arena_bytes, om_program **program);

void om_vk_unlink(om_program *program); /* NULL is allowed. */

/* Outputs and variables are written only if it succeeds. */
om_status om_vk_run(om_program *program, om_tensor *const *inputs, om_tensor *const *outputs,
                    om_timeline *timeline);

/* The least time of a few runs of a trial. */
om_status om_vk_time(om_program *program, double *ms);

#endif
