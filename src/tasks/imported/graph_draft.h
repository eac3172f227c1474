/* An imported graph on its way to int8, whose convolutions and products are its draft's layers. */
#ifndef OM_TASKS_IMPORTED_GRAPH_DRAFT_H
#define OM_TASKS_IMPORTED_GRAPH_DRAFT_H

#include "tasks/imported/trial.h"
#include "tasks/quantize/draft.h"

/* Start with a zeroed one. Layer 0 is the image. The other layers name no inputs: their statistics
 * and their grids are those of what they read. */
typedef struct om_graph_draft {
    om_draft draft;
    const om_model *model;
    om_onnx_document document;
    const Onnx__GraphProto *graph;
    size_t *nodes; /* By layer. */
    bool *has_bias;
    om_taps judged;            /* A classifier's logits, or else the outputs of the last layers. */
    om_trial exact;            /* Of those, in float. */
    const om_qlayer **by_node; /* For om_graph_draft_choose. */
} om_graph_draft;

/* Lists the layers, calibrates them and rounds them. Free it even on failure. */
om_status om_graph_draft_make(om_graph_draft *self, const om_sampling *sampling,
                              const om_quantize_options *options);

/* The layers that choices make int8, as om_onnx_insert_qdq takes them, until the next call. */
const om_qlayer *const *om_graph_draft_choose(const om_graph_draft *self, const om_choice *choices);

void om_graph_draft_free(om_graph_draft *self);

#endif
