/* A fused node takes the place of the last node that it absorbs. */
#include "core/error.h"
#include "ops/channels.h"
#include "ops/elementwise.h"
#include "ops/reduce.h"
#include "passes/passes.h"
#include "passes/patterns.h"

static bool is_channel_moment(const om_value *value, const om_op *op, const om_value *x) {
    const om_node *node = om_made_once_by(value, op);
    om_shape by_pixel = x->shape;
    by_pixel.dims[OM_C] = 1;
    return node && node->in[0] == x && om_shape_equal(&value->shape, &by_pixel);
}

/* As ops/norms.c writes it. */
static om_status fuse_norm(const om_backend *backend, om_node *last) {
    om_value *x = last->in[OM_AFFINE_INPUT];
    const om_node *scale = om_made_once_by(last->in[OM_AFFINE_SCALE], &om_op_mul);
    const om_node *root = scale ? om_made_once_by(scale->in[1], &om_op_rsqrt) : NULL;
    const om_node *sum = root ? om_made_once_by(root->in[0], &om_op_add) : NULL;
    if (!sum || (x->shape.rank != 2 && x->shape.rank != 4) || !om_is_one_number(sum->in[1]) ||
        !om_shape_equal(&x->shape, &last->out->shape) ||
        !is_channel_moment(sum->in[0], &om_op_variance, x) ||
        !is_channel_moment(last->in[OM_AFFINE_CENTRE], &om_op_mean, x) ||
        !om_is_constant_by_channel(scale->in[0], &x->shape) ||
        !om_is_constant_by_channel(last->in[OM_AFFINE_SHIFT], &x->shape)) {
        return OM_OK;
    }
    float epsilon = (float)om_number_of(sum->in[1]);
    om_node fused = *last;
    fused.op = &om_op_channel_norm;
    fused.attrs = &epsilon;
    fused.in[OM_NORM_GAMMA] = scale->in[0];
    fused.in[OM_NORM_BETA] = last->in[OM_AFFINE_SHIFT];
    fused.in[OM_AFFINE_SHIFT] = NULL;
    return backend->supports_fused(&fused) ? om_node_replace(last, &fused) : OM_OK;
}

/* The value that holds count of x's channels from *start on, which becomes their place in it. */
static om_value *source_of(om_value *x, int64_t *start, int64_t count) {
    const om_node *concat = om_made_by(x, &om_op_concat);
    bool by_channel = concat && *(const int64_t *)concat->attrs == OM_C;
    for (int i = 0; by_channel && i < OM_MAX_OP_INPUTS && concat->in[i]; i++) {
        int64_t inside = *start - om_concat_offset(concat, i);
        if (inside >= 0 && inside + count <= concat->in[i]->shape.dims[OM_C]) {
            *start = inside;
            return concat->in[i];
        }
    }
    return x;
}

/* Channels are reshaped to [parts, count], transposed, and reshaped back. */
static om_status fuse_shuffle(const om_backend *backend, om_node *last) {
    const om_node *swap = last->in[0]->producer;
    const om_node *split = om_transposes_as(swap, 5, &(om_transpose_attrs){{0, 2, 1, 3, 4}})
                               ? om_made_by(swap->in[0], &om_op_reshape)
                               : NULL;
    const om_shape *shape = &last->out->shape;
    if (!split || shape->rank != 4 || !om_shape_equal(&split->in[0]->shape, shape)) {
        return OM_OK;
    }
    const int64_t *dims = split->out->shape.dims;
    om_interleave_attrs attrs = {.parts = dims[1]};
    if (dims[0] != shape->dims[OM_N] || dims[1] * dims[2] != shape->dims[OM_C] ||
        attrs.parts > OM_MAX_OP_INPUTS) {
        return OM_OK;
    }
    om_node fused = *last;
    fused.op = &om_op_interleave;
    fused.attrs = &attrs;
    for (int i = 0; i < attrs.parts; i++) {
        attrs.starts[i] = i * dims[2];
        fused.in[i] = source_of(split->in[0], &attrs.starts[i], dims[2]);
    }
    return backend->supports_fused(&fused) ? om_node_replace(last, &fused) : OM_OK;
}

/* A slice of a shuffle is a shuffle of fewer channels. */
static om_status fuse_slice(om_node *slice) {
    const om_node *whole = om_made_by(slice->in[0], &om_op_interleave);
    const om_slice_attrs *cut = slice->attrs;
    if (!whole || cut->axis != OM_C || cut->step != 1) {
        return OM_OK;
    }
    om_interleave_attrs attrs = *(const om_interleave_attrs *)whole->attrs;
    for (int i = 0; i < attrs.parts; i++) {
        attrs.starts[i] += cut->start / attrs.parts;
    }
    om_node fused = *whole;
    fused.attrs = &attrs;
    bool is_even = cut->start % attrs.parts == 0 && cut->count % attrs.parts == 0;
    return is_even && whole->sweep == slice->sweep ? om_node_replace(slice, &fused) : OM_OK;
}

om_status om_fuse_channels(om_graph *graph, const om_backend *backend) {
    for (int i = 0; backend->supports_fused && i < graph->node_count; i++) {
        om_node *node = graph->nodes[i];
        if (node->out->dtype == OM_F32 && om_shape_count(&node->out->shape) > 0) {
            OM_TRY(node->op == &om_op_scale_shift ? fuse_norm(backend, node)
                   : node->op == &om_op_reshape   ? fuse_shuffle(backend, node)
                   : node->op == &om_op_slice     ? fuse_slice(node)
                                                  : OM_OK);
        }
    }
    om_graph_prune(graph);
    return OM_OK;
}
