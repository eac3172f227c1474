/* Vulkan's declarations, through volk. */
#ifndef OM_BACKENDS_VULKAN_API_H
#define OM_BACKENDS_VULKAN_API_H

#include <volk_names.h>

#include <volk.h>

#include <ommat/status.h>

/* OM_OK, or a failure whose message says what was being done. */
om_status om_vk_status(VkResult result, const char *doing);

#endif
