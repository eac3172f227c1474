#include "formats/onnx/ops/table.h"

#include "core/arithmetic.h"
#include "formats/onnx/network.h"

#include <stdio.h>
#include <string.h>

static const om_onnx_op *const families[] = {
    om_onnx_activation_ops, om_onnx_arithmetic_ops, om_onnx_control_ops,   om_onnx_conv_ops,
    om_onnx_indexing_ops,   om_onnx_logic_ops,      om_onnx_movement_ops,  om_onnx_norm_ops,
    om_onnx_pool_ops,       om_onnx_product_ops,    om_onnx_quantized_ops, om_onnx_recurrent_ops,
    om_onnx_reduction_ops,  om_onnx_resize_ops,     om_onnx_selection_ops, om_onnx_shape_ops,
};

const om_onnx_op *om_onnx_find_op(const Onnx__NodeProto *node) {
    const char *domain = om_onnx_domain(node->domain);
    char name[64];
    (void)snprintf(name, sizeof name, "%s%s%s", domain, *domain ? "." : "",
                   node->op_type ? node->op_type : "");
    for (size_t i = 0; i < OM_COUNT(families); i++) {
        for (const om_onnx_op *op = families[i]; op->name; op++) {
            if (strcmp(op->name, name) == 0) {
                return op;
            }
        }
    }
    return NULL;
}

om_onnx_op_info om_onnx_op_describe(int index) {
    for (size_t i = 0; i < OM_COUNT(families); i++) {
        for (const om_onnx_op *op = families[i]; op->name; op++) {
            if (index-- == 0) {
                unsigned flat = OM_IS_FLAT | OM_GIVES_BOOL | OM_READS_SHAPES | OM_ON_BYTES;
                return (om_onnx_op_info){op->name, op->flags & OM_ON_HOST,
                                         !(op->flags & (flat | OM_ON_HOST))};
            }
        }
    }
    return (om_onnx_op_info){0};
}
