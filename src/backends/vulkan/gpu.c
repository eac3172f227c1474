#include "backends/vulkan/gpu.h"

#include "backends/vulkan/pipelines.h"
#include "core/error.h"

static om_status create_device(om_vk_gpu *gpu) {
    const char *extensions[8];
    VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                     .queueFamilyIndex = gpu->queue_family,
                                     .queueCount = 1,
                                     .pQueuePriorities = &(float){1}};
    VkDeviceCreateInfo create = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                 .queueCreateInfoCount = 1,
                                 .pQueueCreateInfos = &queue,
                                 .ppEnabledExtensionNames = extensions};
    VkPhysicalDeviceShaderIntegerDotProductFeatures dot_product = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_FEATURES, NULL, VK_TRUE};
    if (gpu->info.dot_product) {
        extensions[create.enabledExtensionCount++] =
            VK_KHR_SHADER_INTEGER_DOT_PRODUCT_EXTENSION_NAME;
        create.pNext = &dot_product;
    }
#ifdef OM_VK_HAS_MATRICES
    VkPhysicalDeviceVulkanMemoryModelFeatures model = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_MEMORY_MODEL_FEATURES,
        .pNext = (void *)create.pNext,
        .vulkanMemoryModel = VK_TRUE};
    VkPhysicalDeviceShaderFloat16Int8Features halves = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT16_INT8_FEATURES,
        .pNext = &model,
        .shaderFloat16 = VK_TRUE};
    VkPhysicalDeviceSubgroupSizeControlFeatures sizes = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES,
        .pNext = &halves,
        .computeFullSubgroups = VK_TRUE};
    VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrices = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR,
        .pNext = &sizes,
        .cooperativeMatrix = VK_TRUE};
    if (gpu->matrix_side) {
        extensions[create.enabledExtensionCount++] = VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME;
        extensions[create.enabledExtensionCount++] = VK_KHR_VULKAN_MEMORY_MODEL_EXTENSION_NAME;
        extensions[create.enabledExtensionCount++] = VK_KHR_SHADER_FLOAT16_INT8_EXTENSION_NAME;
        extensions[create.enabledExtensionCount++] = VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME;
        create.pNext = &matrices;
    }
#endif
    if (gpu->is_portable) {
        extensions[create.enabledExtensionCount++] = "VK_KHR_portability_subset";
    }
    VkDevice device = VK_NULL_HANDLE;
    OM_TRY(om_vk_status(vkCreateDevice(gpu->physical, &create, NULL, &device), "opening the GPU"));
    gpu->device = device;
    volkLoadDeviceTable(&gpu->vk, device);
    gpu->vk.vkGetDeviceQueue(device, gpu->queue_family, 0, &gpu->queue);
    return OM_OK;
}

om_status om_vk_open(om_vk_gpu *gpu) {
    OM_TRY(om_vk_check_process());
    pthread_mutex_lock(&gpu->lock);
    om_status status = gpu->device ? OM_OK : create_device(gpu);
    if (status == OM_OK && !gpu->pipelines) {
        status = om_vk_pipelines_create(gpu);
    }
    pthread_mutex_unlock(&gpu->lock);
    return status;
}

om_status om_vk_execute(om_vk_gpu *gpu, const VkCommandBuffer *buffers, int count, VkFence fence) {
    VkResult result =
        gpu->is_lost ? VK_ERROR_DEVICE_LOST : gpu->vk.vkResetFences(gpu->device, 1, &fence);
    pthread_mutex_lock(&gpu->lock);
    for (int i = 0; result == VK_SUCCESS && i < count; i++) {
        VkSubmitInfo submit = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                               .commandBufferCount = 1,
                               .pCommandBuffers = &buffers[i]};
        result =
            gpu->vk.vkQueueSubmit(gpu->queue, 1, &submit, i + 1 == count ? fence : VK_NULL_HANDLE);
        if (result != VK_SUCCESS) { /* The caller may free what the earlier ones use. */
            gpu->vk.vkQueueWaitIdle(gpu->queue);
        }
    }
    pthread_mutex_unlock(&gpu->lock);
    if (result == VK_SUCCESS) { /* Vulkan promises that this returns if the device is lost. */
        result = gpu->vk.vkWaitForFences(gpu->device, 1, &fence, VK_TRUE, UINT64_MAX);
    }
    if (result == VK_ERROR_DEVICE_LOST) {
        gpu->is_lost = true;
    }
    return om_vk_status(result, "running");
}
