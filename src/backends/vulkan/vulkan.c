#include "backends/vulkan/vulkan.h"

#include "backends/vulkan/memo.h"
#include "backends/vulkan/program.h"
#include "backends/vulkan/steps/blocks.h"
#include "backends/vulkan/steps/steps.h"
#include "core/error.h"
#include "core/memory.h"
#include "ops/conv.h"
#include "ops/movement.h"

#include <stdio.h>

const om_gpu_info *om_vulkan_gpu(int index) {
    om_vk_gpu *gpus = NULL;
    int count = 0;
    return om_vk_list(&gpus, &count) == OM_OK && index >= 0 && index < count ? &gpus[index].info
                                                                             : NULL;
}

static om_status open_device(om_device *device) {
    om_vk_gpu *gpus = NULL;
    int count = 0;
    OM_TRY(om_vk_list(&gpus, &count));
    if (device->number >= count) {
        return OM_FAIL(OM_ERROR_UNSUPPORTED,
                       "no device vulkan:%d: this machine's last is vulkan:%d", device->number,
                       count - 1);
    }
    om_vk_gpu *gpu = &gpus[device->number];
    device->settings = gpu;
    device->name = gpu->device_name;
    device->loops = om_vk_loop_limits(gpu);
    device->tensor_bytes = gpu->info.tensor_bytes;
    return om_vk_open(gpu);
}

static bool has_precision(const om_device *device, om_precision precision) {
    (void)device;
    return precision == OM_PRECISION_F32 || precision == OM_PRECISION_F16 ||
           precision == OM_PRECISION_INT8;
}

static bool supports_fused(const om_node *node) {
    return om_takes_residual(node) && !node->in[OM_CONV_SIDE_INPUT] &&
           node->activation != OM_ACTIVATION_GELU &&
           (om_is_conv(node) || node->activation == OM_ACTIVATION_NONE);
}

static bool computes_in_f64(const om_node *node) {
    bool copies = node->op == &om_op_relayout || node->op == &om_op_reshape;
    return !copies && (node->out->dtype == OM_F64 || (node->in[0] && node->in[0]->dtype == OM_F64));
}

static om_vk_step_fn *step_for(const om_op *op) {
    static const om_vk_step_entry *const families[] = {
        om_vk_byte_steps,         om_vk_conv_steps,   om_vk_discrete_steps, om_vk_filter_grad_steps,
        om_vk_integer_conv_steps, om_vk_loop_steps,   om_vk_matmul_steps,   om_vk_movement_steps,
        om_vk_pool_steps,         om_vk_softmax_steps};
    for (size_t i = 0; i < OM_COUNT(families); i++) {
        for (const om_vk_step_entry *entry = families[i]; entry->op; entry++) {
            if (entry->op == op) {
                return entry->add;
            }
        }
    }
    return NULL;
}

static void destroy_work(void *work) {
    om_vk_work_clear(work);
    om_free(work);
}

static om_status prepare(const om_device *device, om_step *step) {
    const om_node *node = step->node;
    OM_TRY(om_vk_check_process());
    if (computes_in_f64(node)) {
        return OM_FAIL(OM_ERROR_UNSUPPORTED,
                       "the vulkan device computes in f32; only the reference device has f64");
    }
    om_vk_step_fn *add = step_for(node->op);
    if (!add) {
        return OM_FAIL(OM_ERROR_UNSUPPORTED, "the vulkan back end lacks %s", node->op->name);
    }
    om_vk_work *work = om_alloc(1, sizeof *work);
    if (!work) {
        return OM_ERROR_MEMORY;
    }
    *work = (om_vk_work){.gpu = (om_vk_gpu *)device->settings,
                         .node = node,
                         .precision = device->precision,
                         .threads = step->threads};
    step->state = work;
    step->destroy_state = destroy_work;
    for (int i = 0; i < OM_MAX_NODE_INPUTS; i++) { /* From here on, every count fits 32 bits. */
        om_vk_fits(work, (int64_t)om_vk_value(node->in[i]).bytes);
        om_vk_fits(work, (int64_t)om_vk_value(node->outs[i % OM_MAX_NODE_OUTPUTS]).bytes);
    }
    if (work->status == OM_OK) {
        add(work);
    }
    step->result_bytes = om_vk_is_in_blocks(node->out) ? om_vk_block_bytes(node->out) : 0;
    bool keeps_bytes = node->op == &om_op_reshape && !om_vk_is_in_blocks(node->in[0]);
    step->in_place = keeps_bytes ? OM_IN(0) : 0;
    (void)snprintf(step->kernel, sizeof step->kernel, "%s",
                   work->count ? work->dispatches[work->count - 1].name : "");
    return work->status;
}

static om_status link_steps(const om_device *device, const om_linkage *linkage,
                            om_program **program) {
    om_vk_gpu *gpu = (om_vk_gpu *)device->settings;
    om_vk_work **works = om_alloc((size_t)linkage->step_count, sizeof(om_vk_work *));
    if (!works) {
        return OM_ERROR_MEMORY;
    }
    int count = 0;
    for (int i = 0; i < linkage->step_count; i++) {
        works[count] = linkage->steps[i].state;
        count += works[count] != NULL;
    }
    om_status status =
        om_vk_link(gpu, works, count, linkage->addresses, linkage->arena_bytes, program);
    om_free(works);
    if (status == OM_OK && linkage->is_kept) {
        om_vk_memo_save(gpu);
    }
    return status;
}

const om_backend om_vulkan_backend = {
    .name = "vulkan",
    .image_layout = OM_NHWC,
    .runs_loops = true,
    .alignment = OM_VK_ALIGNMENT,
    .open = open_device,
    .has_precision = has_precision,
    .supports_fused = supports_fused,
    .prepare = prepare,
    .link = link_steps,
    .run = om_vk_run,
    .unlink = om_vk_unlink,
};
