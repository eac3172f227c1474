/* The keeper and the function both trace the whole graph, and choose the same values in it. Those
 * become outputs of one and inputs of the other. Pruning then leaves each with its own nodes. */
#include "tasks/curvature/reuse.h"

#include "core/memory.h"
#include "ops/identity.h"
#include "passes/passes.h"

#include <string.h>

typedef struct role {
    bool varies, needed, kept;
} role;

static void mark_varying(const om_graph *graph, int varying, role *roles) {
    for (int i = 0; i < varying; i++) {
        roles[graph->inputs[i]->index].varies = true;
    }
    for (int i = 0; i < graph->node_count; i++) {
        const om_node *node = graph->nodes[i];
        for (int input = 0; input < OM_MAX_OP_INPUTS; input++) {
            roles[node->out->index].varies |=
                node->in[input] && roles[node->in[input]->index].varies;
        }
    }
}

/* An op that counts no arithmetic, such as a reduction, costs the reading of its input. */
static double work_of(const om_node *node) {
    return node->op->flops ? node->op->flops(node)
           : node->in[0]   ? (double)om_shape_count(&node->in[0]->shape)
                           : 0;
}

/* From the outputs back, keeps the fixed values that take more work for each element than this.
 * Returns their bytes. */
static double mark_kept(const om_graph *graph, double work, role *roles) {
    for (int i = 0; i < graph->value_count; i++) {
        roles[i].needed = false;
    }
    for (int i = 0; i < graph->output_count; i++) {
        roles[graph->outputs[i].value->index].needed = true;
    }
    double bytes = 0;
    for (int i = graph->node_count - 1; i >= 0; i--) {
        const om_node *node = graph->nodes[i];
        role *own = &roles[node->out->index];
        double elements = (double)om_shape_count(&node->out->shape);
        own->kept = own->needed && !own->varies && elements > 0 && work_of(node) > work * elements;
        bytes += own->kept ? (double)(om_value_bytes(node->out) + sizeof(om_tensor)) : 0;
        for (int input = 0; own->needed && !own->kept && input < OM_MAX_OP_INPUTS; input++) {
            if (node->in[input]) {
                roles[node->in[input]->index].needed = true;
            }
        }
    }
    return bytes;
}

/* An elementwise result is never kept, since the loop that reads it makes it as quickly. Where room
 * is short, the cheapest of the others go too. */
static om_status choose(const om_reuse *reuse, om_graph *graph, role **roles) {
    OM_TRY(om_simplify(graph));
    *roles = om_alloc((size_t)graph->value_count, sizeof **roles);
    OM_TRY(*roles ? OM_OK : OM_ERROR_MEMORY);
    mark_varying(graph, reuse->varying, *roles);
    double room = (double)reuse->room * (double)graph->inputs[reuse->varying]->shape.dims[0];
    double work = 1;
    while (mark_kept(graph, work, *roles) > room) {
        work *= 2;
    }
    return OM_OK;
}

static om_status output_kept(void *reuse, const om_signature *signature, om_graph *graph) {
    (void)signature;
    role *roles = NULL;
    om_status status = choose(reuse, graph, &roles);
    graph->output_count = 0;
    for (int i = 0; status == OM_OK && i < graph->node_count; i++) {
        om_value *value = graph->nodes[i]->out;
        if (roles[value->index].kept) {
            status = om_graph_add_output(graph, (om_output){value, OM_ANY_LAYOUT, NULL});
        }
    }
    om_free(roles);
    return status;
}

static om_status fail_as_unsteady(void) {
    return OM_FAIL(OM_ERROR_ARGUMENT, "the loss calls other ops each time that it is traced");
}

static om_status read_instead(om_graph *graph, om_node *node, const om_tensor *kept) {
    if (!kept || !om_shape_equal(&kept->shape, &node->out->shape) ||
        kept->dtype != node->out->dtype) {
        return fail_as_unsteady();
    }
    om_value *input = om_graph_add_input(graph, kept);
    return input ? om_node_replace(node, &(om_node){.op = &om_op_identity, .in = {input}})
                 : OM_ERROR_MEMORY;
}

static om_status input_kept(void *reuse, const om_signature *signature, om_graph *graph) {
    role *roles = NULL;
    om_status status = choose(reuse, graph, &roles);
    for (int i = 0; status == OM_OK && i < graph->node_count; i++) {
        if (roles[graph->nodes[i]->out->index].kept) {
            status = read_instead(graph, graph->nodes[i], signature->inputs[graph->input_count]);
        }
    }
    om_free(roles);
    return status == OM_OK && signature->inputs[graph->input_count] ? fail_as_unsteady() : status;
}

om_status om_reuse_begin(om_reuse *reuse, om_function *function, const om_device_options *device,
                         om_function **keeper) {
    OM_TRY(om_function_create(function->trace, function->user, function->input_count,
                              function->output_count, device, keeper));
    (*keeper)->rewriter = (om_rewriter){output_kept, reuse};
    function->rewriter = (om_rewriter){input_kept, reuse};
    return OM_OK;
}

static om_status run_keeper(const om_lease *lease, om_tensor *const *inputs, om_kept *kept) {
    const om_graph *graph = &lease->plan->graph;
    kept->first = graph->input_count;
    kept->inputs =
        om_alloc((size_t)kept->first + (size_t)graph->output_count + 1, sizeof(om_tensor *));
    OM_TRY(kept->inputs ? OM_OK : OM_ERROR_MEMORY);
    memcpy(kept->inputs, inputs, (size_t)kept->first * sizeof(om_tensor *));
    om_tensor **outputs = kept->inputs + kept->first;
    for (; kept->count < graph->output_count; kept->count++) {
        const om_value *value = graph->outputs[kept->count].value;
        OM_TRY(
            om_tensor_new_typed(&value->shape, value->dtype, value->layout, &outputs[kept->count]));
    }
    return kept->count ? om_lease_run(lease, inputs, outputs, NULL) : OM_OK;
}

om_status om_reuse_keep(om_function *keeper, om_tensor *const *inputs, om_kept *kept) {
    om_lease lease;
    OM_TRY(om_function_lease(keeper, inputs, NULL, &lease));
    om_status status = run_keeper(&lease, inputs, kept);
    om_plan_cache_return(&keeper->plans, &lease);
    return status;
}

void om_kept_free(om_kept *kept) {
    for (int i = 0; i < kept->count; i++) {
        om_tensor_release(kept->inputs[kept->first + i]);
    }
    om_free(kept->inputs);
}
