/* A Vulkan device. Each is opened at most once, and lasts as long as the process. */
#ifndef OM_BACKENDS_VULKAN_GPU_H
#define OM_BACKENDS_VULKAN_GPU_H

#include "backends/vulkan/api.h"

#include <ommat/device.h>

#include <pthread.h>
#include <stdatomic.h>

enum { OM_VK_MOST_GPUS = 16, OM_VK_MOST_BINDINGS = 16, OM_VK_ARGUMENTS = 32 };

/* The most that any device asks of a binding's offset. */
enum { OM_VK_ALIGNMENT = 256 };

typedef struct om_vk_gpu {
    om_gpu_info info;
    char device_name[16], driver[2 * VK_MAX_DRIVER_NAME_SIZE + 1];
    VkPhysicalDevice physical;
    VkPhysicalDeviceProperties properties;
    VkPhysicalDeviceMemoryProperties memory;
    size_t most_allocated; /* In one piece. */
    uint32_t queue_family, timestamp_bits;
    int matrix_side; /* Of cooperative matrices; 0 without them. */
    bool is_portable, searches, uses_disk;
    const struct om_vk_choice *forced; /* For tests: the way to do every product that it suits. */

    pthread_mutex_t lock; /* Guards opening, the queue and the caches. */
    VkDevice device;      /* NULL until it is opened. */
    struct VolkDeviceTable vk;
    VkQueue queue;
    atomic_bool is_lost;
    struct om_vk_pipelines *pipelines;
    struct om_vk_memo *memo;
} om_vk_gpu;

/* This machine's usable devices, the best first. Fails if there are none. */
om_status om_vk_list(om_vk_gpu **gpus, int *count);

/* Fails in a child that was forked after the drivers were loaded, which lacks their threads. */
om_status om_vk_check_process(void);

om_status om_vk_open(om_vk_gpu *gpu);

/* Submits each command buffer by itself, and waits for the last. */
om_status om_vk_execute(om_vk_gpu *gpu, const VkCommandBuffer *buffers, int count, VkFence fence);

#endif
