#include "backends/vulkan/memo.h"

#include "backends/vulkan/shaders.h"
#include "core/error.h"
#include "core/mapping.h"
#include "core/memory.h"
#include "core/new_file.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_FACTS = 1 << 16, MOST_COMPILED_BYTES = 256 << 20 };

typedef struct om_vk_fact {
    uint64_t key, value;
} om_vk_fact;

/* The facts follow, and then the driver's bytes. Drivers trust those, so the checksum covers them.
 */
typedef struct header {
    uint64_t checksum, shaders, facts;
} header;

static bool find_path(const om_vk_gpu *gpu, om_path *path) {
    // NOLINTBEGIN(concurrency-mt-unsafe)
    const char *caches = getenv("XDG_CACHE_HOME");
    bool is_set = caches && caches[0] == '/';
    const char *root = is_set ? caches : getenv("HOME");
    // NOLINTEND(concurrency-mt-unsafe)
    const VkPhysicalDeviceProperties *of = &gpu->properties;
    return gpu->uses_disk && root &&
           om_path_format(path, "%s%s/ommat/vulkan/%04x-%04x-%016" PRIx64, root,
                          is_set ? "" : "/.cache", of->vendorID, of->deviceID,
                          om_vk_hash(of->driverVersion, of->pipelineCacheUUID, VK_UUID_SIZE)) ==
               OM_OK;
}

static uint64_t checksum_of(const void *file, size_t bytes) {
    return om_vk_hash(0, (const char *)file + sizeof(uint64_t), bytes - sizeof(uint64_t));
}

static const header *intact(const om_mapping *file) {
    const header *head = file && file->size >= sizeof *head ? (const void *)file->bytes : NULL;
    return head && head->shaders == om_vk_shaders_hash() && head->facts <= MOST_FACTS &&
                   sizeof *head + head->facts * sizeof(om_vk_fact) <= file->size &&
                   head->checksum == checksum_of(head, file->size)
               ? head
               : NULL;
}

static void add_fact(om_vk_memo *memo, om_vk_fact fact) {
    om_vk_fact *facts =
        memo->count < MOST_FACTS ? om_with_room(memo->facts, memo->count, sizeof *facts) : NULL;
    if (facts) {
        memo->facts = facts;
        facts[memo->count++] = fact;
    }
}

om_status om_vk_memo_load(om_vk_gpu *gpu) {
    if (gpu->memo) {
        return OM_OK;
    }
    om_vk_memo *memo = om_alloc(1, sizeof *memo);
    if (!memo) {
        return OM_ERROR_MEMORY;
    }
    om_path path;
    om_mapping *file = NULL;
    const header *head =
        find_path(gpu, &path) && om_mapping_open(path.text, &file) == OM_OK ? intact(file) : NULL;
    VkPipelineCacheCreateInfo create = {.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO};
    if (head) {
        const om_vk_fact *facts = (const om_vk_fact *)(head + 1);
        for (uint64_t i = 0; i < head->facts; i++) {
            add_fact(memo, facts[i]);
        }
        create.pInitialData = facts + head->facts;
        create.initialDataSize = file->size - sizeof *head - head->facts * sizeof *facts;
    }
    if (gpu->vk.vkCreatePipelineCache(gpu->device, &create, NULL, &memo->compiled) != VK_SUCCESS) {
        memo->compiled = VK_NULL_HANDLE;
    }
    om_mapping_release(file);
    gpu->memo = memo;
    return OM_OK;
}

static void write_file(om_vk_gpu *gpu, const om_path *path) {
    const om_vk_memo *memo = gpu->memo;
    size_t compiled = 0;
    if (memo->compiled) {
        gpu->vk.vkGetPipelineCacheData(gpu->device, memo->compiled, &compiled, NULL);
    }
    compiled = compiled <= MOST_COMPILED_BYTES ? compiled : 0;
    size_t before = sizeof(header) + (size_t)memo->count * sizeof(om_vk_fact);
    header *head = om_alloc(1, before + compiled);
    if (!head) {
        return;
    }
    *head = (header){0, om_vk_shaders_hash(), (uint64_t)memo->count};
    for (int i = 0; i < memo->count; i++) {
        ((om_vk_fact *)(head + 1))[i] = memo->facts[i];
    }
    if (compiled && gpu->vk.vkGetPipelineCacheData(gpu->device, memo->compiled, &compiled,
                                                   (char *)head + before) != VK_SUCCESS) {
        compiled = 0;
    }
    head->checksum = checksum_of(head, before + compiled);
    if (om_path_make_parents(path) == OM_OK) {
        (void)om_write_file(path->text, head, before + compiled);
    }
    om_free(head);
}

void om_vk_memo_save(om_vk_gpu *gpu) {
    om_path path;
    pthread_mutex_lock(&gpu->lock);
    if (gpu->memo->changed && find_path(gpu, &path)) {
        write_file(gpu, &path);
    }
    gpu->memo->changed = false;
    pthread_mutex_unlock(&gpu->lock);
}

bool om_vk_recall(om_vk_gpu *gpu, uint64_t key, uint64_t *value) {
    bool found = false;
    pthread_mutex_lock(&gpu->lock);
    for (int i = 0; !found && i < gpu->memo->count; i++) {
        found = gpu->memo->facts[i].key == key;
        *value = gpu->memo->facts[i].value;
    }
    pthread_mutex_unlock(&gpu->lock);
    return found;
}

void om_vk_remember(om_vk_gpu *gpu, uint64_t key, uint64_t value) {
    pthread_mutex_lock(&gpu->lock);
    add_fact(gpu->memo, (om_vk_fact){key, value});
    gpu->memo->changed = true;
    pthread_mutex_unlock(&gpu->lock);
}
