#include "core/error.h"
#include "ops/quantization.h"
#include "passes/integers/rewrites.h"
#include "passes/passes.h"

static om_value *current(om_value *value) {
    return value && value->stand_in ? value->stand_in : value;
}

void om_follow_stand_ins(om_node *node) {
    for (int i = 0; i < OM_MAX_OP_INPUTS; i++) {
        node->in[i] = current(node->in[i]);
    }
}

void om_finish_rewriting(om_graph *graph) {
    for (int i = 0; i < graph->output_count; i++) {
        graph->outputs[i].value = current(graph->outputs[i].value);
    }
    om_graph_forget_stand_ins(graph);
    om_graph_prune(graph);
}

/* Moves *position past what is inserted. */
static om_status visit(om_graph *graph, om_rewrite *rewrite, int *position) {
    int before = graph->node_count;
    om_follow_stand_ins(graph->nodes[*position]);
    OM_TRY(rewrite(graph, *position));
    *position += graph->node_count - before;
    return OM_OK;
}

om_status om_rewrite_forwards(om_graph *graph, om_rewrite *rewrite) {
    for (int i = 0; i < graph->node_count; i++) {
        OM_TRY(visit(graph, rewrite, &i));
    }
    om_finish_rewriting(graph);
    return OM_OK;
}

om_status om_rewrite_backwards(om_graph *graph, om_rewrite *rewrite) {
    for (int i = graph->node_count - 1; i >= 0; i--) {
        OM_TRY(visit(graph, rewrite, &i));
    }
    om_finish_rewriting(graph);
    return OM_OK;
}

/* A scale may have become a constant only by simplifying. */
static om_status check_scales(const om_graph *graph, bool *any) {
    for (int i = 0; i < graph->node_count; i++) {
        const om_node *node = graph->nodes[i];
        if (om_is_conversion(node) && node->in[OM_QUANT_SCALE]->tensor) {
            *any = true;
            OM_TRY(om_blame(om_check_scale(node->in[OM_QUANT_SCALE]), node->name));
        }
    }
    return OM_OK;
}

om_status om_lower_to_integers(om_graph *graph) {
    bool any = false;
    OM_TRY(check_scales(graph, &any));
    if (!any) {
        return OM_OK;
    }
    OM_TRY(om_rewrite_forwards(graph, om_fold_all_but_weights));
    OM_TRY(om_simplify(graph));
    OM_TRY(om_rewrite_forwards(graph, om_make_unsigned));
    OM_TRY(om_rewrite_forwards(graph, om_sink_conversion));
    OM_TRY(om_rewrite_backwards(graph, om_hoist_quantize));
    OM_TRY(om_tabulate(graph));
    OM_TRY(om_rewrite_forwards(graph, om_lower_byte_result));
    OM_TRY(om_rewrite_forwards(graph, om_absorb_clamp));
    OM_TRY(om_rewrite_backwards(graph, om_lower_float_result));
    OM_TRY(om_rewrite_forwards(graph, om_fold_conversion));
    return om_simplify(graph);
}
