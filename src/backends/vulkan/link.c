/* Making a program, and destroying it. */
#include "backends/vulkan/program.h"
#include "core/error.h"
#include "core/memory.h"

/* Shaders read whole vectors, for which every place has room. */
static VkDescriptorBufferInfo binding_of(const om_program *program, int work,
                                         const om_vk_region *region) {
    om_vk_place place = om_vk_place_of(&program->placement, work, region);
    return (VkDescriptorBufferInfo){program->buffers[place.home].handle, place.offset,
                                    om_align(region->bytes, 16)};
}

/* In place of what is absent or empty, the shader has something that changes no barrier. */
static void bind(const om_program *program, int work, om_vk_launch *launch) {
    const om_vk_dispatch *dispatch = launch->dispatch;
    VkDescriptorBufferInfo spare = {program->buffers[OM_VK_FIXED].handle, 0, OM_VK_ALIGNMENT};
    VkDescriptorBufferInfo *next = launch->bindings;
    for (int i = 0; i < dispatch->shader->inputs; i++) {
        *next++ = dispatch->in[i].bytes ? binding_of(program, work, &dispatch->in[i]) : spare;
    }
    const om_vk_region *written = dispatch->out;
    while (!written->bytes) {
        written++;
    }
    for (int i = 0; i < dispatch->shader->outputs; i++) {
        *next++ = binding_of(program, work, dispatch->out[i].bytes ? &dispatch->out[i] : written);
    }
}

static bool copies_onto_itself(const om_vk_launch *launch) {
    return launch->dispatch->shader == &om_vk_copy_shader &&
           launch->bindings[0].buffer == launch->bindings[1].buffer &&
           launch->bindings[0].offset == launch->bindings[1].offset;
}

static om_status list_launches(om_program *program) {
    size_t total = 0;
    while (program->pipelines[total]) {
        total++;
    }
    if (!(program->launches = om_alloc(total, sizeof *program->launches))) {
        return OM_ERROR_MEMORY;
    }
    om_vk_pipeline *const *pipeline = program->pipelines;
    for (int i = 0; i < program->work_count; i++) {
        const om_vk_work *work = program->works[i];
        for (int j = 0; j < work->count; j++) {
            om_vk_launch *launch = &program->launches[program->launch_count];
            *launch = (om_vk_launch){
                .dispatch = &work->dispatches[j], .pipeline = *pipeline++, .node = work->node};
            bind(program, i, launch);
            program->launch_count += !copies_onto_itself(launch);
        }
    }
    return OM_OK;
}

static om_status describe_launches(om_program *program) {
    om_vk_gpu *gpu = program->gpu;
    uint32_t sets = (uint32_t)program->launch_count + 1;
    VkDescriptorPoolSize size = {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, sets * OM_VK_MOST_BINDINGS};
    VkDescriptorPoolCreateInfo create = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                         .maxSets = sets,
                                         .poolSizeCount = 1,
                                         .pPoolSizes = &size};
    VkDescriptorPool pool = VK_NULL_HANDLE;
    OM_TRY(om_vk_status(gpu->vk.vkCreateDescriptorPool(gpu->device, &create, NULL, &pool),
                        "compiling"));
    program->descriptors = pool;
    for (int i = 0; i < program->launch_count; i++) {
        om_vk_launch *launch = &program->launches[i];
        VkDescriptorSetAllocateInfo request = {.sType =
                                                   VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                               .descriptorPool = pool,
                                               .descriptorSetCount = 1,
                                               .pSetLayouts = &launch->pipeline->bindings};
        OM_TRY(om_vk_status(gpu->vk.vkAllocateDescriptorSets(gpu->device, &request, &launch->set),
                            "compiling"));
        VkWriteDescriptorSet writes[OM_VK_MOST_BINDINGS];
        uint32_t count =
            (uint32_t)(launch->dispatch->shader->inputs + launch->dispatch->shader->outputs);
        for (uint32_t j = 0; j < count; j++) {
            writes[j] = (VkWriteDescriptorSet){.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                               .dstSet = launch->set,
                                               .dstBinding = j,
                                               .descriptorCount = 1,
                                               .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                               .pBufferInfo = &launch->bindings[j]};
        }
        gpu->vk.vkUpdateDescriptorSets(gpu->device, count, writes, 0, NULL);
    }
    return OM_OK;
}

/* The fixed buffer up to its packed weights, and then the passing one. */
static void gather_constants(const om_program *program, char *to) {
    const om_vk_placement *placement = &program->placement;
    for (int i = 0; i < placement->port_count; i++) {
        const om_vk_port *port = &placement->ports[i];
        if (port->is_constant) {
            size_t start = port->place.home == OM_VK_PASSING ? placement->first_packed : 0;
            memcpy(to + start + port->place.offset, port->address.tensor->data, port->bytes);
        }
    }
    for (int i = 0; i < program->work_count; i++) {
        om_vk_work *work = program->works[i];
        if (work->table) {
            memcpy(to + placement->spaces[i][OM_VK_TABLE].offset, work->table,
                   work->bytes[OM_VK_TABLE]);
            om_free(work->table);
            work->table = NULL;
        }
    }
}

static void record_start(om_program *program, om_vk_recording *recording, VkBuffer constants) {
    const om_vk_placement *placement = &program->placement;
    /* Recycled memory may hold a known answer that the shader on trial did not write. */
    for (om_vk_home home = 0; home < OM_VK_HOMES; home++) {
        om_vk_record_zeros(recording, program->buffers[home].handle);
    }
    om_vk_record_barrier(recording);
    om_vk_record_copy(recording, constants, program->buffers[OM_VK_FIXED].handle,
                      (VkBufferCopy){0, 0, placement->first_packed});
    om_vk_record_copy(recording, constants, program->buffers[OM_VK_PASSING].handle,
                      (VkBufferCopy){placement->first_packed, 0, placement->bytes[OM_VK_PASSING]});
    om_vk_record_barrier(recording);
    int steady = 0;
    for (int i = 0; i < program->launch_count; i++) {
        if (program->launches[i].dispatch->once) {
            om_vk_record_launch(recording, &program->launches[i]);
        } else {
            program->launches[steady++] = program->launches[i];
        }
    }
    program->launch_count = steady;
    om_vk_record_barrier(recording);
}

static om_status start(om_program *program) {
    om_vk_gpu *gpu = program->gpu;
    const om_vk_placement *placement = &program->placement;
    om_vk_buffer constants = {0};
    om_vk_recording *recording = om_vk_recording_begin(gpu);
    om_status status =
        recording
            ? om_vk_buffer_create(gpu, placement->first_packed + placement->bytes[OM_VK_PASSING],
                                  true, &constants)
            : OM_ERROR_MEMORY;
    if (status == OM_OK) {
        gather_constants(program, constants.mapped);
        record_start(program, recording, constants.handle);
        status = om_vk_recording_end(recording);
    }
    if (status == OM_OK) {
        status = om_vk_execute(gpu, recording->buffers, recording->count, program->fence);
    }
    om_vk_recording_destroy(recording);
    om_vk_buffer_destroy(gpu, &constants);
    om_vk_buffer_destroy(gpu, &program->buffers[OM_VK_PASSING]);
    return status;
}

static om_status build(om_program *program, const om_address *addresses, size_t arena_bytes) {
    om_vk_gpu *gpu = program->gpu;
    om_vk_placement *placement = &program->placement;
    OM_TRY(
        om_vk_place_works(program->works, program->work_count, addresses, arena_bytes, placement));
    for (om_vk_home home = 0; home < OM_VK_HOMES; home++) {
        OM_TRY(om_vk_buffer_create(gpu, placement->bytes[home], false, &program->buffers[home]));
    }
    OM_TRY(om_vk_buffer_create(gpu, placement->bytes[OM_VK_CHANGING] - placement->first_port, true,
                               &program->staging));
    VkFenceCreateInfo create = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    VkFence fence = VK_NULL_HANDLE;
    OM_TRY(om_vk_status(gpu->vk.vkCreateFence(gpu->device, &create, NULL, &fence), "compiling"));
    program->fence = fence;
    OM_TRY(om_vk_pipelines_acquire(gpu, program->works, program->work_count, &program->pipelines));
    OM_TRY(list_launches(program));
    OM_TRY(describe_launches(program));
    return start(program);
}

om_status om_vk_link(om_vk_gpu *gpu, om_vk_work *const *works, int count,
                     const om_address *addresses, size_t arena_bytes, om_program **program) {
    OM_TRY(om_vk_check_process());
    om_program *made = om_alloc(1, sizeof *made + (size_t)count * sizeof(om_vk_work *));
    if (!made) {
        return OM_ERROR_MEMORY;
    }
    *made = (om_program){.gpu = gpu, .works = (om_vk_work **)(made + 1), .work_count = count};
    memcpy(made->works, works, (size_t)count * sizeof(om_vk_work *));
    pthread_mutex_init(&made->lock, NULL);
    om_status status = build(made, addresses, arena_bytes);
    if (status != OM_OK) {
        om_vk_unlink(made);
        return status;
    }
    *program = made;
    return OM_OK;
}

void om_vk_unlink(om_program *program) {
    if (!program || om_vk_check_process() != OM_OK) { /* The parent still has it. */
        return;
    }
    om_vk_gpu *gpu = program->gpu;
    om_vk_recording_destroy(program->recordings[0]);
    om_vk_recording_destroy(program->recordings[1]);
    gpu->vk.vkDestroyQueryPool(gpu->device, program->queries, NULL);
    gpu->vk.vkDestroyFence(gpu->device, program->fence, NULL);
    gpu->vk.vkDestroyDescriptorPool(gpu->device, program->descriptors, NULL);
    om_vk_pipelines_release(gpu, program->pipelines);
    for (om_vk_home home = 0; home < OM_VK_HOMES; home++) {
        om_vk_buffer_destroy(gpu, &program->buffers[home]);
    }
    om_vk_buffer_destroy(gpu, &program->staging);
    om_vk_placement_free(&program->placement);
    pthread_mutex_destroy(&program->lock);
    om_free(program->launches);
    om_free(program);
}
