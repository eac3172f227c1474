/* A model on its way to int8: each layer in both forms, and which of them it is to have. */
#ifndef OM_TASKS_QUANTIZE_DRAFT_H
#define OM_TASKS_QUANTIZE_DRAFT_H

#include "tasks/quantize/observe.h"

typedef struct om_choice {
    const char *reason; /* Why the layer stays in float, or NULL. */
    bool wanted;        /* In int8, however noisy. */
    double weight_snr, output_snr;
} om_choice;

typedef struct om_draft {
    om_qnet exact, rounded; /* All in float; and all in int8, with every grid. */
    om_choice *choices;
    om_observations seen;
    om_device_options device;
} om_draft;

/* Whether a layer only picks or moves its input's elements. Such a layer keeps its input's grid,
 * and is int8 if all that read it are. */
bool om_layer_only_moves(const om_qlayer *layer);

/* Fills in rounded and choices, from exact and what was seen. */
om_status om_draft_round(om_draft *draft, const om_quantize_options *options);

/* One layer's part of that. Weights that int8 cannot take give its choice a reason. */
om_status om_draft_round_weights(om_draft *draft, int32_t index, const om_moments *input,
                                 const om_quantize_options *options);

/* A net whose layers are as choices say. The caller frees it. */
om_status om_draft_assemble(const om_draft *draft, const om_choice *choices, om_qnet *net);

void om_draft_free(om_draft *draft);

#endif
