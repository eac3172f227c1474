#include "backends/vulkan/pipelines.h"

#include "backends/vulkan/memo.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/pool.h"

enum { MOST_IDLE = 512 };

typedef struct om_vk_pipelines {
    pthread_mutex_t lock; /* Apart from the device's, so that compiling holds up no run. */
    VkDescriptorSetLayout bindings[OM_VK_MOST_BINDINGS + 1]; /* By their count. */
    VkPipelineLayout layouts[OM_VK_MOST_BINDINGS + 1];
    om_vk_pipeline *first; /* The most recently acquired. */
} om_vk_pipelines;

om_status om_vk_pipelines_create(om_vk_gpu *gpu) {
    OM_TRY(om_vk_memo_load(gpu));
    if (!(gpu->pipelines = om_alloc(1, sizeof *gpu->pipelines))) {
        return OM_ERROR_MEMORY;
    }
    pthread_mutex_init(&gpu->pipelines->lock, NULL);
    return OM_OK;
}

static om_status make_layout(om_vk_gpu *gpu, int count) {
    om_vk_pipelines *all = gpu->pipelines;
    if (!all->bindings[count]) {
        VkDescriptorSetLayoutBinding each[OM_VK_MOST_BINDINGS];
        for (int i = 0; i < count; i++) {
            each[i] = (VkDescriptorSetLayoutBinding){(uint32_t)i, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                                     1, VK_SHADER_STAGE_COMPUTE_BIT, NULL};
        }
        VkDescriptorSetLayoutCreateInfo create = {
            .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
            .bindingCount = (uint32_t)count,
            .pBindings = each};
        VkDescriptorSetLayout made = VK_NULL_HANDLE;
        OM_TRY(om_vk_status(gpu->vk.vkCreateDescriptorSetLayout(gpu->device, &create, NULL, &made),
                            "compiling"));
        all->bindings[count] = made;
    }
    if (!all->layouts[count]) {
        VkPushConstantRange arguments = {VK_SHADER_STAGE_COMPUTE_BIT, 0,
                                         OM_VK_ARGUMENTS * sizeof(int32_t)};
        VkPipelineLayoutCreateInfo create = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                             .setLayoutCount = 1,
                                             .pSetLayouts = &all->bindings[count],
                                             .pushConstantRangeCount = 1,
                                             .pPushConstantRanges = &arguments};
        VkPipelineLayout made = VK_NULL_HANDLE;
        OM_TRY(om_vk_status(gpu->vk.vkCreatePipelineLayout(gpu->device, &create, NULL, &made),
                            "compiling"));
        all->layouts[count] = made;
    }
    return OM_OK;
}

typedef struct batch {
    om_vk_gpu *gpu;
    om_vk_pipeline **fresh;
    int count;
} batch;

static void compile(void *job, int64_t index, int thread) {
    (void)thread;
    om_vk_gpu *gpu = ((batch *)job)->gpu;
    om_vk_pipeline *pipeline = ((batch *)job)->fresh[index];
    VkShaderModuleCreateInfo source = {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                       .codeSize = pipeline->shader->bytes,
                                       .pCode = pipeline->shader->code};
    VkShaderModule module = VK_NULL_HANDLE;
    if ((pipeline->result = gpu->vk.vkCreateShaderModule(gpu->device, &source, NULL, &module)) !=
        VK_SUCCESS) {
        return;
    }
    VkSpecializationMapEntry entries[OM_VK_CONSTANTS];
    for (uint32_t i = 0; i < OM_VK_CONSTANTS; i++) {
        entries[i] = (VkSpecializationMapEntry){i, i * sizeof(int32_t), sizeof(int32_t)};
    }
    VkSpecializationInfo constants = {OM_VK_CONSTANTS, entries, sizeof pipeline->constants,
                                      pipeline->constants};
    bool full = pipeline->shader == &om_vk_conv_matrices_shader;
    VkComputePipelineCreateInfo create = {
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .flags = VK_PIPELINE_CREATE_DISPATCH_BASE_BIT,
        .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .flags = full ? VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT : 0,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                  .module = module,
                  .pName = "main",
                  .pSpecializationInfo = &constants},
        .layout = pipeline->layout};
    pipeline->result = gpu->vk.vkCreateComputePipelines(gpu->device, gpu->memo->compiled, 1,
                                                        &create, NULL, &pipeline->handle);
    gpu->vk.vkDestroyShaderModule(gpu->device, module, NULL);
}

static om_status find_or_add(batch *job, const om_vk_dispatch *dispatch, om_vk_pipeline **found) {
    om_vk_pipelines *all = job->gpu->pipelines;
    om_vk_pipeline **link = &all->first;
    while (*link &&
           ((*link)->shader != dispatch->shader || (*link)->result != VK_SUCCESS ||
            memcmp((*link)->constants, dispatch->constants, sizeof dispatch->constants) != 0)) {
        link = &(*link)->next;
    }
    om_vk_pipeline *pipeline = *link;
    if (pipeline) {
        *link = pipeline->next;
    } else {
        int count = dispatch->shader->inputs + dispatch->shader->outputs;
        OM_TRY(make_layout(job->gpu, count));
        if (!(pipeline = om_alloc(1, sizeof *pipeline))) {
            return OM_ERROR_MEMORY;
        }
        *pipeline = (om_vk_pipeline){dispatch->shader, .bindings = all->bindings[count],
                                     .layout = all->layouts[count]};
        memcpy(pipeline->constants, dispatch->constants, sizeof dispatch->constants);
        job->fresh[job->count++] = pipeline;
    }
    pipeline->next = all->first;
    pipeline->references++;
    *found = all->first = pipeline;
    return OM_OK;
}

om_status om_vk_pipelines_acquire(om_vk_gpu *gpu, om_vk_work *const *works, int count,
                                  om_vk_pipeline ***pipelines) {
    size_t total = 1;
    for (int i = 0; i < count; i++) {
        total += (size_t)works[i]->count;
    }
    om_vk_pipeline **next = *pipelines = om_alloc(2 * total, sizeof(om_vk_pipeline *));
    if (!next) {
        return OM_ERROR_MEMORY;
    }
    batch job = {gpu, next + total, 0};
    om_status status = OM_OK;
    pthread_mutex_lock(&gpu->pipelines->lock);
    for (int i = 0; i < count; i++) {
        for (int j = 0; status == OM_OK && j < works[i]->count; j++) {
            status = find_or_add(&job, &works[i]->dispatches[j], next++);
        }
    }
    if (job.count) {
        om_parallel(works[0]->threads, job.count, compile, &job);
    }
    for (int i = 0; status == OM_OK && i < job.count; i++) {
        status = om_vk_status(job.fresh[i]->result, "compiling a shader");
    }
    pthread_mutex_unlock(&gpu->pipelines->lock);
    pthread_mutex_lock(&gpu->lock);
    gpu->memo->changed = gpu->memo->changed || job.count;
    pthread_mutex_unlock(&gpu->lock);
    return status;
}

void om_vk_pipelines_release(om_vk_gpu *gpu, om_vk_pipeline **pipelines) {
    pthread_mutex_lock(&gpu->pipelines->lock);
    for (int i = 0; pipelines && pipelines[i]; i++) {
        pipelines[i]->references--;
    }
    int idle = 0;
    for (om_vk_pipeline **link = &gpu->pipelines->first; *link;) {
        om_vk_pipeline *pipeline = *link;
        if (pipeline->references == 0 && (++idle > MOST_IDLE || pipeline->result != VK_SUCCESS)) {
            *link = pipeline->next;
            gpu->vk.vkDestroyPipeline(gpu->device, pipeline->handle, NULL);
            om_free(pipeline);
        } else {
            link = &pipeline->next;
        }
    }
    pthread_mutex_unlock(&gpu->pipelines->lock);
    om_free(pipelines);
}
