/* Finds the loader and the devices, and what each offers. */
#include "backends/vulkan/gpu.h"
#include "core/arithmetic.h"
#include "core/error.h"
#include "core/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum { LEAST_BINDINGS = 8 };
enum { MATRICES, DOT, SEARCH, CACHE, SWITCHES };

static struct {
    om_status status;
    char failure[OM_MESSAGE_BYTES];
    bool is_off[SWITCHES];
    pid_t process;
    VkInstance instance;
    om_vk_gpu gpus[OM_VK_MOST_GPUS];
    int count;
} machine;

static om_status read_switches(void) {
    static const char *const words[SWITCHES] = {"matrices", "dot", "search", "cache"};
    const char *next = getenv("OMMAT_VULKAN_DISABLE"); // NOLINT(concurrency-mt-unsafe)
    while (next && *(next += strspn(next, ", "))) {
        size_t length = strcspn(next, ", ");
        int which = 0;
        while (which < SWITCHES &&
               (strlen(words[which]) != length || strncasecmp(next, words[which], length) != 0)) {
            which++;
        }
        if (which == SWITCHES) {
            return OM_FAIL(
                OM_ERROR_ARGUMENT,
                "OMMAT_VULKAN_DISABLE has \"%.*s\", but takes matrices, dot, search and cache",
                (int)om_min((int64_t)length, 40), next);
        }
        machine.is_off[which] = true;
        next += length;
    }
    return OM_OK;
}

typedef struct extensions {
    VkExtensionProperties *items;
    uint32_t count;
} extensions;

static bool has(const extensions *list, const char *name) {
    bool found = false;
    for (uint32_t i = 0; i < list->count; i++) {
        found = found || strcmp(list->items[i].extensionName, name) == 0;
    }
    return found;
}

static void ask_features(const om_vk_gpu *gpu, void *features) {
    vkGetPhysicalDeviceFeatures2(
        gpu->physical,
        &(VkPhysicalDeviceFeatures2){.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
                                     .pNext = features});
}

static void ask_properties(const om_vk_gpu *gpu, void *properties) {
    vkGetPhysicalDeviceProperties2(
        gpu->physical,
        &(VkPhysicalDeviceProperties2){.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                       .pNext = properties});
}

static bool has_dot_product(const om_vk_gpu *gpu, const extensions *list) {
    VkPhysicalDeviceShaderIntegerDotProductFeatures features = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_FEATURES};
    if (has(list, VK_KHR_SHADER_INTEGER_DOT_PRODUCT_EXTENSION_NAME)) {
        ask_features(gpu, &features);
    }
    return features.shaderIntegerDotProduct;
}

#ifdef OM_VK_HAS_MATRICES
static bool has_matrix_features(const om_vk_gpu *gpu, const extensions *list) {
    if (!has(list, VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME) ||
        !has(list, VK_KHR_VULKAN_MEMORY_MODEL_EXTENSION_NAME) ||
        !has(list, VK_KHR_SHADER_FLOAT16_INT8_EXTENSION_NAME) ||
        !has(list, VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME)) {
        return false;
    }
    VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrices = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR};
    VkPhysicalDeviceShaderFloat16Int8Features halves = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT16_INT8_FEATURES,
        .pNext = &matrices};
    VkPhysicalDeviceSubgroupSizeControlFeatures sizes = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES,
        .pNext = &halves};
    ask_features(gpu, &sizes);
    return matrices.cooperativeMatrix && halves.shaderFloat16 && sizes.computeFullSubgroups;
}

/* Of the largest square matrices, up to 16, that multiply f16 into f32. */
static int matrix_side(const om_vk_gpu *gpu, const extensions *list) {
    enum { MOST_SHAPES = 128 };
    PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR ask =
        (PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR)vkGetInstanceProcAddr(
            machine.instance, "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR");
    VkCooperativeMatrixPropertiesKHR shapes[MOST_SHAPES];
    for (int i = 0; i < MOST_SHAPES; i++) {
        shapes[i] = (VkCooperativeMatrixPropertiesKHR){
            .sType = VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR};
    }
    uint32_t count = MOST_SHAPES;
    if (!ask || !has_matrix_features(gpu, list) || ask(gpu->physical, &count, shapes) < 0) {
        return 0;
    }
    int side = 0;
    for (const VkCooperativeMatrixPropertiesKHR *at = shapes; at < shapes + count; at++) {
        if (at->MSize == at->NSize && at->MSize == at->KSize &&
            (at->MSize == 8 || at->MSize == 16) && at->AType == VK_COMPONENT_TYPE_FLOAT16_KHR &&
            at->BType == at->AType && at->CType == VK_COMPONENT_TYPE_FLOAT32_KHR &&
            at->ResultType == at->CType && at->scope == VK_SCOPE_SUBGROUP_KHR) {
            side = (int)om_max(side, at->MSize);
        }
    }
    return side;
}
#else
static int matrix_side(const om_vk_gpu *gpu, const extensions *list) {
    (void)gpu;
    (void)list;
    return 0;
}
#endif

static om_status read_extensions(om_vk_gpu *gpu) {
    extensions list = {0};
    vkEnumerateDeviceExtensionProperties(gpu->physical, NULL, &list.count, NULL);
    if (!(list.items = om_alloc(list.count, sizeof *list.items))) {
        return OM_ERROR_MEMORY;
    }
    vkEnumerateDeviceExtensionProperties(gpu->physical, NULL, &list.count, list.items);
    gpu->info.dot_product = !machine.is_off[DOT] && has_dot_product(gpu, &list);
    gpu->matrix_side = machine.is_off[MATRICES] ? 0 : matrix_side(gpu, &list);
    gpu->info.matrices = gpu->matrix_side > 0;
    gpu->is_portable = has(&list, "VK_KHR_portability_subset");
    VkPhysicalDeviceDriverProperties driver = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES, .driverName = "unknown"};
    if (has(&list, VK_KHR_DRIVER_PROPERTIES_EXTENSION_NAME)) {
        ask_properties(gpu, &driver);
    }
    (void)snprintf(gpu->driver, sizeof gpu->driver, "%s %s", driver.driverName, driver.driverInfo);
    om_free(list.items);
    return OM_OK;
}

static void read_limits(om_vk_gpu *gpu) {
    VkPhysicalDeviceSubgroupProperties subgroups = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES};
    VkPhysicalDeviceMaintenance3Properties sizes = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES, .pNext = &subgroups};
    ask_properties(gpu, &sizes);
    gpu->most_allocated = sizes.maxMemoryAllocationSize;
    gpu->info.subgroup_size = (int32_t)subgroups.subgroupSize;
    /* Shaders count in 32 bits, with room for a tile past the end. */
    gpu->info.tensor_bytes =
        om_min(gpu->properties.limits.maxStorageBufferRange, INT32_MAX - 0xfffff);
    vkGetPhysicalDeviceMemoryProperties(gpu->physical, &gpu->memory);
    for (uint32_t i = 0; i < gpu->memory.memoryHeapCount; i++) {
        const VkMemoryHeap *heap = &gpu->memory.memoryHeaps[i];
        if (heap->flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) {
            gpu->info.memory_bytes = om_max(gpu->info.memory_bytes, (int64_t)heap->size);
        }
    }
}

static bool find_queue(om_vk_gpu *gpu) {
    VkQueueFamilyProperties families[16];
    uint32_t count = OM_COUNT(families);
    vkGetPhysicalDeviceQueueFamilyProperties(gpu->physical, &count, families);
    for (uint32_t i = 0; i < count; i++) {
        if (families[i].queueFlags & VK_QUEUE_COMPUTE_BIT) {
            gpu->queue_family = i;
            gpu->timestamp_bits = families[i].timestampValidBits;
            return true;
        }
    }
    return false;
}

static om_status examine(VkPhysicalDevice physical, om_vk_gpu *gpu) {
    *gpu = (om_vk_gpu){.physical = physical};
    vkGetPhysicalDeviceProperties(physical, &gpu->properties);
    const char *lacks =
        gpu->properties.apiVersion < VK_API_VERSION_1_1 ? "Vulkan 1.1"
        : gpu->properties.limits.maxPerStageDescriptorStorageBuffers < LEAST_BINDINGS
            ? "8 storage buffers a shader"
        : !find_queue(gpu) ? "a compute queue"
                           : NULL;
    if (lacks) {
        return OM_FAIL(OM_ERROR_UNSUPPORTED, "no usable Vulkan device: %s lacks %s",
                       gpu->properties.deviceName, lacks);
    }
    read_limits(gpu);
    gpu->info.software = gpu->properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
    gpu->info.timestamps = gpu->timestamp_bits > 0;
    gpu->searches = !gpu->info.software && !machine.is_off[SEARCH];
    gpu->uses_disk = !machine.is_off[CACHE];
    return read_extensions(gpu);
}

static int rank_of(const om_vk_gpu *gpu) {
    return gpu->properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU ? 0
           : gpu->info.software                                               ? 2
                                                                              : 1;
}

static om_status create_instance(void) {
    if (volkInitialize() != VK_SUCCESS) {
        return OM_FAIL(OM_ERROR_UNSUPPORTED, "no Vulkan loader: libvulkan.so.1 is not installed");
    }
    VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                     .pEngineName = "ommat",
                                     .apiVersion = VK_API_VERSION_1_1};
    VkInstanceCreateInfo create = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                   .pApplicationInfo = &application};
    VkResult result = vkCreateInstance(&create, NULL, &machine.instance);
    if (result == VK_ERROR_INCOMPATIBLE_DRIVER) {
        return OM_FAIL(OM_ERROR_UNSUPPORTED,
                       "no Vulkan device: no driver for Vulkan 1.1 is installed");
    }
    OM_TRY(om_vk_status(result, "starting"));
    volkLoadInstanceOnly(machine.instance);
    return OM_OK;
}

static om_status find_gpus(void) {
    OM_TRY(read_switches());
    OM_TRY(create_instance());
    VkPhysicalDevice found[OM_VK_MOST_GPUS];
    uint32_t count = OM_VK_MOST_GPUS;
    if (vkEnumeratePhysicalDevices(machine.instance, &count, found) < 0 || count == 0) {
        return OM_FAIL(OM_ERROR_UNSUPPORTED, "no Vulkan device: the installed drivers find none");
    }
    om_status status = OM_OK;
    for (uint32_t i = 0; i < count; i++) {
        om_vk_gpu gpu;
        if ((status = examine(found[i], &gpu)) == OM_OK) {
            int place = machine.count++;
            for (; place > 0 && rank_of(&machine.gpus[place - 1]) > rank_of(&gpu); place--) {
                machine.gpus[place] = machine.gpus[place - 1];
            }
            machine.gpus[place] = gpu;
        }
    }
    return machine.count ? OM_OK : status;
}

static void discover(void) {
    machine.process = getpid();
    machine.status = find_gpus();
    (void)snprintf(machine.failure, sizeof machine.failure, "%s", om_last_error());
    for (int i = 0; i < machine.count; i++) {
        om_vk_gpu *gpu = &machine.gpus[i];
        (void)snprintf(gpu->device_name, sizeof gpu->device_name, "vulkan:%d", i % OM_VK_MOST_GPUS);
        gpu->info.device = gpu->device_name;
        gpu->info.name = gpu->properties.deviceName;
        gpu->info.driver = gpu->driver;
        pthread_mutex_init(&gpu->lock, NULL);
    }
}

om_status om_vk_check_process(void) {
    return machine.process == getpid()
               ? OM_OK
               : OM_FAIL(OM_ERROR_DEVICE, "this process was forked after Vulkan was loaded, so it "
                                          "cannot use a GPU");
}

om_status om_vk_list(om_vk_gpu **gpus, int *count) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, discover);
    *gpus = machine.gpus;
    *count = machine.count;
    return machine.status == OM_OK ? OM_OK : OM_FAIL(machine.status, "%s", machine.failure);
}
