#include "backends/vulkan/work.h"

#include "core/error.h"
#include "core/memory.h"

#include <inttypes.h>

bool om_vk_fits(om_vk_work *work, int64_t bytes) {
    const om_gpu_info *info = &work->gpu->info;
    if (work->status == OM_OK && bytes > info->tensor_bytes) {
        work->status = OM_FAIL(OM_ERROR_LIMIT,
                               "a tensor of %" PRId64 " MiB is past the %" PRId64
                               " MiB that %s allows; if it is an activation, try a smaller batch",
                               om_ceil_div(bytes, 1 << 20), info->tensor_bytes >> 20, info->name);
    }
    return work->status == OM_OK;
}

om_vk_dispatch *om_vk_add(om_vk_work *work, const om_vk_dispatch *dispatch) {
    for (size_t i = 0; i < OM_COUNT(dispatch->in); i++) {
        om_vk_fits(work, (int64_t)dispatch->in[i].bytes);
        om_vk_fits(work, (int64_t)dispatch->out[i % OM_VK_MOST_OUTPUTS].bytes);
    }
    if (work->status != OM_OK || dispatch->groups == 0) {
        return NULL;
    }
    om_vk_dispatch *list = om_with_room(work->dispatches, work->count, sizeof *list);
    if (!list) {
        work->status = OM_ERROR_MEMORY;
        return NULL;
    }
    work->dispatches = list;
    om_vk_dispatch *added = &list[work->count++];
    *added = *dispatch;
    added->constants[0] = added->constants[0] ? added->constants[0] : OM_VK_THREADS;
    return added;
}

om_vk_region om_vk_value(const om_value *value) {
    return value ? (om_vk_region){OM_VK_VALUE, value, 0, om_value_bytes(value)} : (om_vk_region){0};
}

om_vk_region om_vk_reserve(om_vk_work *work, om_vk_space space, int64_t bytes) {
    om_vk_region region = {space, NULL, work->bytes[space], (size_t)bytes};
    work->bytes[space] += om_vk_fits(work, bytes) ? om_align(region.bytes, OM_VK_ALIGNMENT) : 0;
    return region;
}

void *om_vk_table(om_vk_work *work, int64_t bytes, om_vk_region *region) {
    *region = om_vk_reserve(work, work->is_trial ? OM_VK_PACKED : OM_VK_TABLE, bytes);
    if (work->is_trial || work->status != OM_OK) {
        return NULL;
    }
    char *table = om_resize(work->table, work->bytes[OM_VK_TABLE] + 1, 1);
    if (!table) {
        work->status = OM_ERROR_MEMORY;
        return NULL;
    }
    work->table = table;
    return memset(table + region->offset, 0, work->bytes[OM_VK_TABLE] - region->offset);
}

void om_vk_work_clear(om_vk_work *work) {
    om_free(work->dispatches);
    om_free(work->table);
    *work = (om_vk_work){.gpu = work->gpu,
                         .node = work->node,
                         .precision = work->precision,
                         .threads = work->threads,
                         .is_trial = work->is_trial};
}
