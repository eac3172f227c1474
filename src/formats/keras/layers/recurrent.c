#include "formats/keras/layers/cell.h"

/* One recurrent layer, alone or as a half of a Bidirectional. */
typedef struct direction {
    om_keras_values initial; /* All its states, or none. */
    bool is_half, backwards;
    om_keras_value output;
    om_keras_values states;
} direction;

static om_keras_member *cells_of(om_keras_member *self, int *count) {
    om_keras_layer *layer = self->layer;
    *count = 1;
    if (layer->kind->children != OM_KERAS_ONE_CELL) {
        return self;
    }
    om_keras_layer *cell = layer->members[0].layer;
    if (cell->kind->children != OM_KERAS_CELLS) {
        return layer->members;
    }
    *count = cell->member_count;
    return cell->members;
}

/* A stack's cells can each take the whole sequence in turn, since none reads a later one. */
static void run_direction(om_keras_call *call, om_keras_value x, om_keras_value mask,
                          direction *own) {
    om_keras_member self = {.layer = call->layer};
    int count = 0, states = 0;
    const om_keras_member *cells = cells_of(&self, &count);
    bool are_cells = count > 0;
    for (int i = 0; i < count; i++) {
        are_cells = are_cells && om_keras_state_count(cells[i].layer) > 0;
        states += om_keras_state_count(cells[i].layer);
    }
    if (!OM_KERAS_REQUIRE(call->builder, are_cells, "what it wraps is not recurrent") ||
        !OM_KERAS_REQUIRE(call->builder, own->initial.count == 0 || own->initial.count == states,
                          "it has %d states, but is given %d", states, own->initial.count)) {
        return;
    }
    bool sequences = om_keras_flag(call, "return_sequences", false);
    for (int i = 0; i < count && om_keras_has_room(call->builder); i++) {
        bool is_last = i == count - 1;
        om_keras_sweep sweep = {x, mask, .backwards = own->backwards};
        sweep.wants_sequence = sequences || !is_last;
        sweep.reverses_sequence = own->backwards && is_last && !own->is_half;
        sweep.zeroes_masked =
            is_last &&
            (own->is_half ? sequences : om_keras_flag(call, "zero_output_for_mask", false));
        states = om_keras_state_count(cells[i].layer);
        for (int j = 0; own->initial.count && j < states; j++) {
            sweep.initial[j] = own->initial.items[own->states.count + j];
        }
        om_keras_call inner = om_keras_inner_call(call, cells[i].layer);
        om_keras_run_cell(&inner, &sweep);
        for (int j = 0; j < states; j++) {
            om_keras_append(call->translation, &own->states, sweep.states[j]);
        }
        x = own->output = sweep.output;
    }
}

/* Keras 2 lists them behind the input. */
static om_keras_values initial_states(const om_keras_call *call) {
    if (call->inputs.count > 1) {
        return (om_keras_values){call->inputs.items + 1, call->inputs.count - 1};
    }
    om_keras_values given = om_keras_keyword_values(call, "initial_state");
    return given.count && given.items[0].name ? given : (om_keras_values){0};
}

/* Keras 3 does not hand its input's mask to a layer that is also given states. */
static om_keras_value mask_of_steps(const om_keras_call *call) {
    bool is_lost = om_keras_since(call, 3, 0) && initial_states(call).count > 0;
    return om_keras_mask(call, "mask", 0, is_lost ? (om_keras_value){0} : call->inputs.items[0]);
}

static om_keras_value mask_after(const om_keras_call *call, om_keras_value mask) {
    return om_keras_flag(call, "return_sequences", false) && !om_keras_forgets_masks(call)
               ? mask
               : (om_keras_value){0};
}

static void return_states(om_keras_call *call, const om_keras_call *of, const direction *own) {
    for (int i = 0; om_keras_flag(of, "return_state", false) && i < own->states.count; i++) {
        om_keras_return(call, own->states.items[i]);
    }
}

static void recurrent(om_keras_call *call) {
    om_keras_value x = call->inputs.items[0], mask = om_keras_mask(call, "mask", 0, x);
    direction own = {initial_states(call), .backwards = om_keras_flag(call, "go_backwards", false)};
    run_direction(call, x, mask_of_steps(call), &own);
    if (om_keras_ok(call->builder)) {
        om_keras_return_masked(call, own.output, mask_after(call, mask));
        return_states(call, call, &own);
    }
}

static om_keras_value merge(om_keras_call *call, om_keras_value forward, om_keras_value backward) {
    enum { CONCAT, SUM, MUL, AVE };
    int mode = om_keras_choice(call, "merge_mode", OM_WORDS("concat", "sum", "mul", "ave"));
    if (mode == CONCAT) {
        om_keras_values both = {(om_keras_value[]){forward, backward}, 2};
        return om_keras_concatenate(call->builder, both, forward.shape.rank - 1);
    }
    om_keras_value y =
        om_keras_binary(call->builder, mode == MUL ? "Mul" : "Add", forward, backward);
    return mode == AVE ? om_keras_with(call->builder, "Mul", y, 0.5F) : y;
}

static void bidirectional(om_keras_call *call) {
    om_keras_value x = call->inputs.items[0], mask = om_keras_mask(call, "mask", 0, x);
    om_keras_values initial = initial_states(call);
    om_keras_call halves[2];
    direction own[2];
    for (int i = 0; i < 2; i++) {
        halves[i] = om_keras_inner_call(call, call->layer->members[i].layer);
        own[i] = (direction){.is_half = true, .backwards = i == 1};
        if (initial.count > 0) {
            int half = initial.count / 2;
            own[i].initial = i ? (om_keras_values){initial.items + half, initial.count - half}
                               : (om_keras_values){initial.items, half};
        }
        run_direction(&halves[i], x, mask_of_steps(call), &own[i]);
    }
    if (om_keras_flag(&halves[0], "go_backwards", false)) {
        om_keras_fail(call->builder, OM_ERROR_UNSUPPORTED,
                      "a forward layer with go_backwards is not supported");
    }
    if (!om_keras_ok(call->builder)) {
        return;
    }
    mask = mask_after(&halves[0], mask);
    if (json_is_null(json_object_get(call->layer->config, "merge_mode"))) {
        om_keras_return_masked(call, own[0].output, mask);
        om_keras_return_masked(call, own[1].output, mask);
    } else {
        om_keras_return_masked(call, merge(call, own[0].output, own[1].output), mask);
    }
    return_states(call, &halves[0], &own[0]);
    return_states(call, &halves[1], &own[1]);
}

/* A cell that is called as a layer takes one step. */
static void one_step(om_keras_call *call) {
    om_keras_values states =
        call->inputs.count > 1 ? initial_states(call) : om_keras_keyword_values(call, "states");
    om_keras_member self = {.layer = call->layer};
    om_keras_kind wrapper_kind = {.children = OM_KERAS_ONE_CELL};
    om_keras_layer wrapper = {&wrapper_kind, call->layer->name, .members = &self,
                              .member_count = 1};
    om_keras_call outer = om_keras_inner_call(call, &wrapper);
    direction own = {.initial = states};
    om_keras_value x = om_keras_unsqueeze(call->builder, call->inputs.items[0], 1);
    run_direction(&outer, x, (om_keras_value){0}, &own);
    for (int i = -1; om_keras_ok(call->builder) && i < own.states.count; i++) {
        om_keras_return(call, i < 0 ? own.output : own.states.items[i]);
    }
}

static const om_keras_variable of_cell[] = {
    {.role = "kernel"}, {.role = "recurrent_kernel"}, {"bias", .exists = om_keras_uses_bias}, {0}};
static const om_keras_variable of_layer[] = {{"kernel", .folder = "cell"},
                                             {"recurrent_kernel", .folder = "cell"},
                                             {"bias", om_keras_uses_bias, .folder = "cell"},
                                             {0}};
static const char *const refused[] = {"stateful", "time_major", NULL};

#define LAYER(name, rank, op)                                                                      \
    { name, recurrent, rank, op, .variables = of_layer, .refused = refused }

const om_keras_kind om_keras_recurrent_kinds[] = {
    LAYER("SimpleRNN", 3, "RNN"),
    LAYER("GRU", 3, "GRU"),
    LAYER("LSTM", 3, "LSTM"),
    LAYER("ConvLSTM1D", 4, "ConvLSTM"),
    LAYER("ConvLSTM2D", 5, "ConvLSTM"),
    LAYER("ConvLSTM3D", 6, "ConvLSTM"),
    {"SimpleRNNCell", one_step, 2, "RNN", .variables = of_cell},
    {"GRUCell", one_step, 2, "GRU", .variables = of_cell},
    {"LSTMCell", one_step, 2, "LSTM", .variables = of_cell},
    {"StackedRNNCells", one_step, 2, .children = OM_KERAS_CELLS},
    {"RNN", recurrent, .refused = refused, .children = OM_KERAS_ONE_CELL},
    {"Bidirectional", bidirectional, .children = OM_KERAS_TWO_DIRECTIONS},
    {0}};
