/* One recurrent cell over all the steps of a sequence, as a Scan. */
#ifndef OM_FORMATS_KERAS_LAYERS_CELL_H
#define OM_FORMATS_KERAS_LAYERS_CELL_H

#include "formats/keras/layers/layers.h"

typedef struct om_keras_sweep {
    om_keras_value x, mask; /* [batch, steps, ...] and [batch, steps], or None. */
    om_keras_value initial[2];
    bool backwards;
    bool wants_sequence, reverses_sequence; /* If not, the output is the last step's. */
    bool zeroes_masked;                     /* If not, a masked step repeats the one before. */

    om_keras_value output, states[2];
} om_keras_sweep;

/* 1 or 2; 0 if the layer is no cell. A layer such as LSTM is its own cell. */
int om_keras_state_count(const om_keras_layer *layer);

/* Fills in the output and the last states. call is a call of the cell. */
void om_keras_run_cell(om_keras_call *call, om_keras_sweep *sweep);

#endif
