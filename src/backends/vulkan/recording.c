#include "backends/vulkan/recording.h"

#include "core/memory.h"

#include <math.h>

static bool succeeds(om_vk_recording *recording, VkResult result) {
    recording->status = om_vk_status(result, "recording");
    return recording->status == OM_OK;
}

static VkCommandBuffer current(const om_vk_recording *recording) {
    return recording->buffers[recording->count - 1];
}

static void begin_buffer(om_vk_recording *recording) {
    om_vk_gpu *gpu = recording->gpu;
    VkCommandBuffer *buffers =
        om_with_room(recording->buffers, recording->count, sizeof(VkCommandBuffer));
    if (!buffers) {
        recording->status = OM_ERROR_MEMORY;
        return;
    }
    recording->buffers = buffers;
    recording->flops = recording->launches = 0;
    VkCommandBufferAllocateInfo request = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                           .commandPool = recording->pool,
                                           .commandBufferCount = 1};
    VkCommandBufferBeginInfo begin = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    if (succeeds(recording, gpu->vk.vkAllocateCommandBuffers(gpu->device, &request,
                                                             &buffers[recording->count++]))) {
        succeeds(recording, gpu->vk.vkBeginCommandBuffer(current(recording), &begin));
    }
}

om_vk_recording *om_vk_recording_begin(om_vk_gpu *gpu) {
    om_vk_recording *recording = om_alloc(1, sizeof *recording);
    VkCommandPoolCreateInfo create = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                      .queueFamilyIndex = gpu->queue_family};
    VkCommandPool pool = VK_NULL_HANDLE;
    if (recording) {
        recording->gpu = gpu;
        if (succeeds(recording, gpu->vk.vkCreateCommandPool(gpu->device, &create, NULL, &pool))) {
            recording->pool = pool;
            begin_buffer(recording);
        }
    }
    return recording;
}

om_status om_vk_recording_end(om_vk_recording *recording) {
    if (recording->status == OM_OK) {
        succeeds(recording, recording->gpu->vk.vkEndCommandBuffer(current(recording)));
    }
    return recording->status;
}

void om_vk_recording_destroy(om_vk_recording *recording) {
    if (recording) {
        recording->gpu->vk.vkDestroyCommandPool(recording->gpu->device, recording->pool, NULL);
        om_free(recording->buffers);
        om_free(recording);
    }
}

static void record_barrier(om_vk_recording *recording, bool shaders_only) {
    VkPipelineStageFlags stages = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
    VkMemoryBarrier barrier = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, VK_ACCESS_SHADER_WRITE_BIT,
                               VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT};
    if (!shaders_only) {
        stages |= VK_PIPELINE_STAGE_TRANSFER_BIT;
        barrier.srcAccessMask |= VK_ACCESS_TRANSFER_WRITE_BIT;
        barrier.dstAccessMask |=
            VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT | VK_ACCESS_HOST_READ_BIT;
    }
    if (recording->status == OM_OK) {
        recording->gpu->vk.vkCmdPipelineBarrier(
            current(recording), stages, stages | (shaders_only ? 0 : VK_PIPELINE_STAGE_HOST_BIT), 0,
            1, &barrier, 0, NULL, 0, NULL);
    }
    recording->touched_count = 0;
}

void om_vk_record_barrier(om_vk_recording *recording) {
    record_barrier(recording, false);
}

static bool overlap(const VkDescriptorBufferInfo *a, const VkDescriptorBufferInfo *b) {
    return a->buffer == b->buffer && a->offset < b->offset + b->range &&
           b->offset < a->offset + a->range;
}

static void wait_for_sources(om_vk_recording *recording, const om_vk_launch *launch) {
    const om_vk_shader *shader = launch->dispatch->shader;
    int count = shader->inputs + shader->outputs;
    bool waits = recording->touched_count + count > OM_VK_TRACKED;
    for (int i = 0; i < count; i++) {
        for (int j = 0; !waits && j < recording->touched_count; j++) {
            waits = (i >= shader->inputs || recording->touched[j].is_written) &&
                    overlap(&launch->bindings[i], &recording->touched[j].range);
        }
    }
    if (waits) {
        record_barrier(recording, true);
    }
    for (int i = 0; i < count; i++) {
        recording->touched[recording->touched_count].range = launch->bindings[i];
        recording->touched[recording->touched_count++].is_written = i >= shader->inputs;
    }
}

/* About a tenth of a second's work for the slowest device of each kind. Watchdogs allow from half a
 * second up. */
static double most_flops(const om_vk_gpu *gpu) {
    return gpu->properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU ? 5e10 : 1e9;
}

static void record_lines(om_vk_recording *recording, const om_vk_launch *launch, int64_t width,
                         int64_t first, int64_t count) {
    enum { MOST_LAUNCHES = 256 };
    const om_vk_dispatch *dispatch = launch->dispatch;
    double flops = dispatch->flops * (double)(width * count) / (double)dispatch->groups;
    bool is_full = recording->launches == MOST_LAUNCHES ||
                   (recording->launches && recording->flops + flops > most_flops(recording->gpu));
    if (is_full && om_vk_recording_end(recording) == OM_OK) {
        begin_buffer(recording);
    }
    if (recording->status != OM_OK) {
        return;
    }
    recording->flops += flops;
    recording->launches++;
    const struct VolkDeviceTable *vk = &recording->gpu->vk;
    VkCommandBuffer buffer = current(recording);
    VkPipelineLayout layout = launch->pipeline->layout;
    vk->vkCmdBindPipeline(buffer, VK_PIPELINE_BIND_POINT_COMPUTE, launch->pipeline->handle);
    vk->vkCmdBindDescriptorSets(buffer, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, 1, &launch->set,
                                0, NULL);
    vk->vkCmdPushConstants(buffer, layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                           sizeof dispatch->arguments, dispatch->arguments);
    vk->vkCmdDispatchBase(buffer, 0, (uint32_t)first, 0, (uint32_t)width, (uint32_t)count, 1);
}

/* Groups wrap into lines. Too much work for one submission is submitted a few lines at a time. */
void om_vk_record_launch(om_vk_recording *recording, const om_vk_launch *launch) {
    enum { MOST_GROUPS = 65535 };
    const om_vk_dispatch *dispatch = launch->dispatch;
    int64_t pieces = (int64_t)fmin(dispatch->flops / most_flops(recording->gpu) + 1, MOST_GROUPS);
    int64_t width =
        om_ceil_div(dispatch->groups, om_max(pieces, om_ceil_div(dispatch->groups, MOST_GROUPS)));
    int64_t lines = om_ceil_div(dispatch->groups, width);
    int64_t together = om_ceil_div(lines, pieces);
    wait_for_sources(recording, launch);
    for (int64_t first = 0; first < lines; first += together) {
        record_lines(recording, launch, width, first, om_min(together, lines - first));
    }
}

void om_vk_record_copy(om_vk_recording *recording, VkBuffer from, VkBuffer to, VkBufferCopy range) {
    if (recording->status == OM_OK && range.size) {
        recording->gpu->vk.vkCmdCopyBuffer(current(recording), from, to, 1, &range);
    }
}

void om_vk_record_zeros(om_vk_recording *recording, VkBuffer buffer) {
    if (recording->status == OM_OK) {
        recording->gpu->vk.vkCmdFillBuffer(current(recording), buffer, 0, VK_WHOLE_SIZE, 0);
    }
}

void om_vk_record_timestamp(om_vk_recording *recording, VkQueryPool queries, uint32_t index) {
    if (recording->status == OM_OK) {
        const struct VolkDeviceTable *vk = &recording->gpu->vk;
        vk->vkCmdWriteTimestamp(current(recording), VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, queries,
                                index);
    }
    record_barrier(recording, true);
}

void om_vk_record_query_reset(om_vk_recording *recording, VkQueryPool queries, uint32_t count) {
    if (recording->status == OM_OK) {
        recording->gpu->vk.vkCmdResetQueryPool(current(recording), queries, 0, count);
    }
}
