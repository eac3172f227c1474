#include "backends/vulkan/steps/blocks.h"

#include "ops/integer.h"
#include "ops/quantization.h"

om_vk_images om_vk_images_of(const om_value *value) {
    const int64_t *dims = value->shape.dims;
    if (value->shape.rank == 4) {
        return (om_vk_images){(int32_t)dims[OM_N], (int32_t)dims[OM_C], (int32_t)dims[OM_H],
                              (int32_t)dims[OM_W], value->layout == OM_NHWC};
    }
    return value->shape.rank == 2
               ? (om_vk_images){1, (int32_t)dims[1], 1, (int32_t)dims[0], true}
               : (om_vk_images){1, (int32_t)om_shape_count(&value->shape), 1, 1, true};
}

bool om_vk_is_in_blocks(const om_value *value) {
    static const om_op *const makers[] = {&om_op_quantize, &om_op_qconv,  &om_op_qadd,
                                          &om_op_qmul,     &om_op_qtable, &om_op_qmax_pool,
                                          &om_op_qavg_pool};
    bool found = false;
    for (size_t i = 0; om_dtype_is_byte(value->dtype) && value->producer && i < OM_COUNT(makers);
         i++) {
        found = found || value->producer->op == makers[i];
    }
    for (int i = 0; found && i < value->graph->output_count; i++) {
        found = value->graph->outputs[i].value != value;
    }
    return found;
}

size_t om_vk_block_bytes(const om_value *value) {
    om_vk_images of = om_vk_images_of(value);
    return (size_t)((int64_t)of.images * of.height * om_round_up(of.width, 4) *
                    om_round_up(of.channels, 4));
}

static om_vk_region own_blocks(const om_value *value) {
    return (om_vk_region){OM_VK_VALUE, value, 0, om_vk_block_bytes(value)};
}

om_vk_dispatch om_vk_conversion(const om_value *plain, bool packs, om_vk_region from,
                                om_vk_region to) {
    om_vk_dispatch packing = {&om_vk_pack_shader, "pack_4w4c", .kind = OM_STEP_LAYOUT};
    om_vk_dispatch unpacking = {&om_vk_unpack_shader, "unpack_4w4c", .kind = OM_STEP_LAYOUT};
    om_vk_dispatch *chosen = packs ? &packing : &unpacking;
    om_vk_images images = om_vk_images_of(plain);
    memcpy(chosen->arguments, &images, sizeof images);
    chosen->groups = om_vk_groups(om_ceil_div((int64_t)to.bytes, 4));
    chosen->in[0] = from;
    chosen->out[0] = to;
    return *chosen;
}

static om_vk_region converted(om_vk_work *work, const om_value *value, bool packs,
                              om_vk_region from) {
    size_t bytes = packs ? om_vk_block_bytes(value) : om_value_bytes(value);
    om_vk_dispatch dispatch =
        om_vk_conversion(value, packs, from, om_vk_reserve(work, OM_VK_SCRATCH, (int64_t)bytes));
    om_vk_add(work, &dispatch);
    return dispatch.out[0];
}

om_vk_region om_vk_read_plain(om_vk_work *work, const om_value *value) {
    return value && om_vk_is_in_blocks(value) ? converted(work, value, false, own_blocks(value))
                                              : om_vk_value(value);
}

om_vk_region om_vk_read_blocks(om_vk_work *work, const om_value *value) {
    if (!value) {
        return (om_vk_region){0};
    }
    return om_vk_is_in_blocks(value) ? own_blocks(value)
                                     : converted(work, value, true, om_vk_value(value));
}

om_vk_region om_vk_write_blocks(om_vk_work *work) {
    const om_value *out = work->node->out;
    return !om_dtype_is_byte(out->dtype) ? om_vk_value(out)
           : om_vk_is_in_blocks(out)
               ? own_blocks(out)
               : om_vk_reserve(work, OM_VK_SCRATCH, (int64_t)om_vk_block_bytes(out));
}

void om_vk_finish_blocks(om_vk_work *work, om_vk_region written) {
    const om_value *out = work->node->out;
    if (written.space == OM_VK_SCRATCH) {
        om_vk_dispatch dispatch = om_vk_conversion(out, false, written, om_vk_value(out));
        om_vk_add(work, &dispatch);
    }
}
