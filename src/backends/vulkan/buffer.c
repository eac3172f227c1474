#include "backends/vulkan/buffer.h"

#include "core/error.h"

/* Devices list their faster types first, and always have one that is local and one that is
 * coherent. */
static uint32_t memory_type(const om_vk_gpu *gpu, uint32_t allowed, bool for_host) {
    const VkMemoryPropertyFlags coherent =
        VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    const VkMemoryPropertyFlags wishes[2][2] = {
        {VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, 0},
        {coherent | VK_MEMORY_PROPERTY_HOST_CACHED_BIT, coherent}};
    for (int attempt = 0; attempt < 2; attempt++) {
        VkMemoryPropertyFlags wanted = wishes[for_host][attempt];
        for (uint32_t i = 0; i < gpu->memory.memoryTypeCount; i++) {
            if (allowed >> i & 1 && (gpu->memory.memoryTypes[i].propertyFlags & wanted) == wanted) {
                return i;
            }
        }
    }
    return 0;
}

static VkResult allocate(om_vk_gpu *gpu, bool for_host, om_vk_buffer *buffer) {
    VkMemoryRequirements needs;
    gpu->vk.vkGetBufferMemoryRequirements(gpu->device, buffer->handle, &needs);
    VkMemoryAllocateInfo request = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                    .allocationSize = needs.size,
                                    .memoryTypeIndex =
                                        memory_type(gpu, needs.memoryTypeBits, for_host)};
    VkDeviceMemory memory = VK_NULL_HANDLE;
    VkResult result = gpu->vk.vkAllocateMemory(gpu->device, &request, NULL, &memory);
    if (result == VK_SUCCESS) {
        buffer->memory = memory;
        result = gpu->vk.vkBindBufferMemory(gpu->device, buffer->handle, memory, 0);
    }
    if (result == VK_SUCCESS && for_host) {
        result =
            gpu->vk.vkMapMemory(gpu->device, memory, 0, VK_WHOLE_SIZE, 0, (void **)&buffer->mapped);
    }
    return result;
}

om_status om_vk_buffer_create(om_vk_gpu *gpu, size_t bytes, bool for_host, om_vk_buffer *buffer) {
    if (bytes > gpu->most_allocated || bytes > (size_t)gpu->info.memory_bytes) {
        size_t most = gpu->most_allocated < (size_t)gpu->info.memory_bytes
                          ? gpu->most_allocated
                          : (size_t)gpu->info.memory_bytes;
        return OM_FAIL(OM_ERROR_MEMORY,
                       "this needs %zu MiB of GPU memory in one piece, but %s gives at most %zu",
                       bytes >> 20, gpu->info.name, most >> 20);
    }
    VkBufferCreateInfo create = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                 .size = bytes ? bytes : OM_VK_ALIGNMENT,
                                 .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                          VK_BUFFER_USAGE_TRANSFER_DST_BIT |
                                          (for_host ? 0 : VK_BUFFER_USAGE_STORAGE_BUFFER_BIT)};
    VkBuffer handle = VK_NULL_HANDLE;
    OM_TRY(om_vk_status(gpu->vk.vkCreateBuffer(gpu->device, &create, NULL, &handle), "allocating"));
    buffer->handle = handle;
    return om_vk_status(allocate(gpu, for_host, buffer), "allocating");
}

void om_vk_buffer_destroy(om_vk_gpu *gpu, om_vk_buffer *buffer) {
    gpu->vk.vkDestroyBuffer(gpu->device, buffer->handle, NULL);
    gpu->vk.vkFreeMemory(gpu->device, buffer->memory, NULL);
    *buffer = (om_vk_buffer){0};
}
