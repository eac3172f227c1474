/* An activation with a quantize on both sides is a table by now. If that only clamps, the node
 * before it can. */
#include "ops/integer.h"
#include "passes/integers/codes.h"
#include "passes/integers/rewrites.h"

static bool only_clamps(const uint8_t *table) {
    bool clamps = true;
    for (int byte = 0; byte <= UINT8_MAX; byte++) {
        int kept = byte < table[0] ? table[0] : byte > table[UINT8_MAX] ? table[UINT8_MAX] : byte;
        clamps = clamps && table[byte] == kept;
    }
    return clamps;
}

om_status om_absorb_clamp(om_graph *graph, int position) {
    om_node *node = graph->nodes[position];
    const uint8_t *table =
        node->op == &om_op_qtable ? ((const om_qtable_attrs *)node->attrs)->bytes : NULL;
    if (!table || node->out->dtype != OM_U8 || node->in[0]->uses != 1 || !only_clamps(table)) {
        return OM_OK;
    }
    const om_node *conv = om_made_by(node->in[0], &om_op_qconv);
    const om_node *sum = om_made_by(node->in[0], &om_op_qadd);
    if (conv) {
        om_qconv_finish *finish = &((om_qconv_attrs *)conv->attrs)->finish;
        finish->low = table[finish->low];
        finish->high = table[finish->high];
    } else if (sum) {
        om_qpair_attrs *attrs = (om_qpair_attrs *)sum->attrs;
        attrs->low = table[attrs->low];
        attrs->high = table[attrs->high];
    }
    node->out->stand_in = conv || sum ? node->in[0] : NULL;
    return OM_OK;
}
