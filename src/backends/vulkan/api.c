#define VOLK_IMPLEMENTATION
#include "backends/vulkan/api.h"

#include "core/error.h"

om_status om_vk_status(VkResult result, const char *doing) {
    switch (result) {
    case VK_SUCCESS:
        return OM_OK;
    case VK_ERROR_OUT_OF_HOST_MEMORY:
        return OM_FAIL(OM_ERROR_MEMORY, "out of memory while %s", doing);
    case VK_ERROR_OUT_OF_DEVICE_MEMORY:
        return OM_FAIL(OM_ERROR_MEMORY, "the GPU ran out of memory while %s", doing);
    case VK_ERROR_DEVICE_LOST:
        return OM_FAIL(OM_ERROR_DEVICE, "the GPU was lost while %s: its driver failed or reset it",
                       doing);
    default:
        return OM_FAIL(OM_ERROR_DEVICE, "Vulkan failed with code %d while %s", (int)result, doing);
    }
}
