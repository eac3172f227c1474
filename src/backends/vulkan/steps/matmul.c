/* Products of batches of matrices. */
#include "ops/matmul.h"
#include "backends/vulkan/steps/search.h"
#include "backends/vulkan/steps/steps.h"
#include "ops/conv.h"

enum { MATRIX_DEPTH = 12, STRIDES };

/* Of an input's matrix for one of the result's, and one term of the axes that are summed. */
static int32_t start_of(const om_node *node, int input, int64_t batch, int64_t term) {
    const om_shape *shape = &node->in[input]->shape;
    int64_t stride = om_shape_product(shape, shape->rank - 2, shape->rank);
    int64_t start = 0;
    for (int back = 0; back < OM_MAX_BATCH_RANK; back++) {
        int64_t *digits = om_batch_dim(&node->out->shape, back) == 1 ? &term : &batch;
        start += *digits % om_batch_dim(shape, back) * stride;
        stride *= om_batch_dim(shape, back);
        *digits /= om_matmul_batch(node, back);
    }
    return (int32_t)start;
}

static void build(om_vk_work *work, om_vk_choice choice) {
    const om_node *node = work->node;
    const om_matmul_attrs *attrs = node->attrs;
    const om_shape *out = &node->out->shape;
    int64_t terms = 1;
    for (int back = 0; back < OM_MAX_BATCH_RANK; back++) {
        terms *= om_batch_dim(out, back) == 1 ? om_matmul_batch(node, back) : 1;
    }
    om_vk_product product = {om_shape_product(out, 0, out->rank - 2), out->dims[out->rank - 2],
                             out->dims[out->rank - 1], terms * om_matmul_depth(node)};
    om_vk_dispatch dispatch = {&om_vk_matmul_shader, "f32_matmul",
                               .constants[MATRIX_DEPTH] = (int32_t)om_matmul_depth(node),
                               .out = {om_vk_value(node->out)}, .flops = node->op->flops(node)};
    for (int input = 0; input < 2; input++) {
        const om_shape *shape = &node->in[input]->shape;
        int turned = attrs->transposed[input] != 0;
        dispatch.in[input] = om_vk_value(node->in[input]);
        dispatch.constants[STRIDES + 2 * input + turned] = (int32_t)shape->dims[shape->rank - 1];
        dispatch.constants[STRIDES + 2 * input + !turned] = 1;
    }
    int64_t count = product.depth ? 2 * product.batches * terms : 0;
    int32_t *starts = om_vk_table(work, 4 * count, &dispatch.in[2]);
    for (int64_t i = 0; starts && i < count; i++) {
        starts[i] = start_of(node, (int)(i % 2), i / 2 / terms, i / 2 % terms);
    }
    om_vk_add_product(work, choice, product, &dispatch);
}

/* Its tiles are the filter gradient's. */
static void add_matmul(om_vk_work *work) {
    om_vk_add_best(work, &(om_vk_family){build, &om_op_conv2d_filter_grad,
                                         .build_sample = om_vk_build_filter_grad});
}

const om_vk_step_entry om_vk_matmul_steps[] = {{&om_op_matmul, add_matmul}, {0}};
