/* The figures of each layer of a finished net. */
#ifndef OM_TASKS_QUANTIZE_TABLE_H
#define OM_TASKS_QUANTIZE_TABLE_H

#include "tasks/quantize/draft.h"

/* Compares net, which was assembled from draft, with the float layers, and calls report for each.
 */
om_status om_report_layers(const om_draft *draft, const om_qnet *net, om_quantized_layer_fn *report,
                           void *user);

#endif
