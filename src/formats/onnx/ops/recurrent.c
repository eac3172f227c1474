/* RNN, GRU and LSTM. The inputs' products are one for all steps, and the rest is a scan. */
#include "formats/onnx/ops/formulas.h"
#include "ops/movement.h"

#include <strings.h>

enum { X, W, R, B, LENGTHS, FIRST_STATE, PEEPHOLES = 7 };
enum { RNN = 1, GRU = 3, LSTM = 4 }; /* Their numbers of gates. */

enum { SIGMOID, TANH, RELU, SOFTSIGN, SOFTPLUS, LEAKY, THRESHOLDED, ELU, HARD, AFFINE, SCALED };

/* With their defaults, or NaN for a setting that they do not have. */
static const struct {
    const char *name;
    double alpha, beta;
} functions[] = {
    [SIGMOID] = {"Sigmoid", NAN, NAN},
    [TANH] = {"Tanh", NAN, NAN},
    [RELU] = {"Relu", NAN, NAN},
    [SOFTSIGN] = {"Softsign", NAN, NAN},
    [SOFTPLUS] = {"Softplus", NAN, NAN},
    [LEAKY] = {"LeakyRelu", 0.01, NAN},
    [THRESHOLDED] = {"ThresholdedRelu", 1, NAN},
    [ELU] = {"Elu", 1, NAN},
    [HARD] = {"HardSigmoid", 0.2, 0.5},
    [AFFINE] = {"Affine", 1, 0},
    [SCALED] = {"ScaledTanh", 1, 1},
};

typedef struct activation {
    int kind;
    double alpha, beta;
} activation;

typedef struct cell {
    om_call *call;
    int gates;
    int64_t size;
    om_value *weights[2], *biases[2]; /* A GRU's last gate has the second of each. */
    om_value *peepholes, *lengths;    /* Or NULL. */
    activation activations[3];
} cell;

static om_value *part(const cell *own, om_value *x, int axis, int first, int end) {
    return x ? om_slice(own->call->ctx, x, axis, first * own->size, end * own->size, 1) : NULL;
}

static om_value *apply(om_context *ctx, activation own, om_value *x) {
    switch (own.kind) {
    case SIGMOID:
        return om_sigmoid(ctx, x);
    case TANH:
        return om_tanh(ctx, x);
    case RELU:
        return om_relu(ctx, x);
    case SOFTSIGN:
        return om_softsign(ctx, x);
    case SOFTPLUS:
        return om_softplus(ctx, x);
    case LEAKY:
        return om_leaky_relu(ctx, x, own.alpha);
    case THRESHOLDED:
        return om_thresholded(ctx, x, own.alpha);
    case ELU:
        return om_elu(ctx, x, own.alpha);
    case HARD:
        return om_clamp(ctx, om_plus(ctx, om_times(ctx, x, own.alpha), own.beta), 0, 1);
    case AFFINE:
        return om_plus(ctx, om_times(ctx, x, own.alpha), own.beta);
    default:
        return om_times(ctx, om_tanh(ctx, om_times(ctx, x, own.beta)), own.alpha);
    }
}

static om_value *activate(const cell *own, int which, om_value *x) {
    double bound = om_call_float(own->call, "clip", INFINITY);
    om_context *ctx = own->call->ctx;
    return apply(ctx, own->activations[which],
                 isinf(bound) || which == 2 ? x : om_clamp(ctx, x, -bound, bound));
}

static om_value *gru_step(om_context *ctx, const cell *own, om_value *x, om_value *h) {
    om_value *gates = part(own, x, 1, 0, 2);
    gates = activate(own, 0, om_add(ctx, gates, om_dense(ctx, h, own->weights[0], own->biases[0])));
    om_value *update = part(own, gates, 1, 0, 1);
    om_value *reset = part(own, gates, 1, 1, 2);
    om_value *past = om_call_int(own->call, "linear_before_reset", 0)
                         ? om_mul(ctx, reset, om_dense(ctx, h, own->weights[1], own->biases[1]))
                         : om_dense(ctx, om_mul(ctx, reset, h), own->weights[1], own->biases[1]);
    om_value *fresh = activate(own, 1, om_add(ctx, part(own, x, 1, 2, 3), past));
    return om_add(ctx, fresh, om_mul(ctx, update, om_sub(ctx, h, fresh)));
}

static om_value *lstm_gate(om_context *ctx, const cell *own, om_value *sums, int gate,
                           om_value *c) {
    om_value *x = part(own, sums, 1, gate, gate + 1);
    return activate(
        own, 0,
        own->peepholes
            ? om_add(ctx, x, om_mul(ctx, c, part(own, own->peepholes, 0, gate, gate + 1)))
            : x);
}

static void lstm_step(om_context *ctx, const cell *own, om_value *sums, om_value **next) {
    enum { INPUT, OUTPUT, FORGET, CANDIDATE };
    om_value *kept = om_mul(ctx, next[1], lstm_gate(ctx, own, sums, FORGET, next[1]));
    om_value *fresh = activate(own, 1, part(own, sums, 1, CANDIDATE, CANDIDATE + 1));
    next[1] = om_add(ctx, kept, om_mul(ctx, fresh, lstm_gate(ctx, own, sums, INPUT, next[1])));
    om_value *shown = activate(own, 2, next[1]);
    next[0] = om_mul(ctx, shown, lstm_gate(ctx, own, sums, OUTPUT, next[1]));
}

static void step(om_context *ctx, om_value **states, om_value *const *slices, om_value **results,
                 void *user) {
    const cell *own = user;
    int count = own->gates == LSTM ? 2 : 1;
    om_value *next[] = {states[0], states[count - 1]};
    om_value *sums =
        own->gates == GRU
            ? NULL
            : om_add(ctx, slices[0], om_dense(ctx, states[0], own->weights[0], own->biases[0]));
    if (own->gates == LSTM) {
        lstm_step(ctx, own, sums, next);
    } else {
        next[0] =
            own->gates == GRU ? gru_step(ctx, own, slices[0], states[0]) : activate(own, 0, sums);
    }
    om_value *live = own->lengths ? om_greater(ctx, own->lengths, slices[1]) : NULL;
    results[0] = live ? om_mul(ctx, live, next[0]) : next[0];
    for (int i = 0; i < count; i++) {
        states[i] = live ? om_where(ctx, live, next[i], states[i]) : next[i];
    }
}

static int function_named(om_call *call, ProtobufCBinaryData name) {
    for (int i = 0; i < (int)OM_COUNT(functions); i++) {
        if (name.len == strlen(functions[i].name) &&
            strncasecmp((const char *)name.data, functions[i].name, name.len) == 0) {
            return i;
        }
    }
    om_call_refuse(call, "one of its activations is unknown");
    return TANH;
}

/* The lists have a number only for each function that takes one. */
static double next_setting(const om_call *call, const char *name, size_t *used, double otherwise) {
    const Onnx__AttributeProto *list = om_call_attribute(call, name);
    return !isnan(otherwise) && list && *used < list->n_floats ? list->floats[(*used)++]
                                                               : otherwise;
}

static void read_activations(om_call *call, cell *own, int direction) {
    const Onnx__AttributeProto *given = om_call_attribute(call, "activations");
    size_t count = own->gates == RNN ? 1 : (size_t)own->gates - 1;
    size_t alphas = 0;
    size_t betas = 0;
    for (size_t at = 0; at < ((size_t)direction + 1) * count; at++) {
        int kind = given && at < given->n_strings    ? function_named(call, given->strings[at])
                   : at % count || own->gates == RNN ? TANH
                                                     : SIGMOID;
        own->activations[at % count] = (activation){
            kind, next_setting(call, "activation_alpha", &alphas, functions[kind].alpha),
            next_setting(call, "activation_beta", &betas, functions[kind].beta)};
    }
}

/* One direction's part of an input, or NULL if that is left out. */
static om_value *directed(om_call *call, int input, int direction) {
    om_value *all = om_call_arg(call, input);
    bool is_state = input == FIRST_STATE || input == FIRST_STATE + 1;
    all = all && is_state && om_call_int(call, "layout", 0) ? om_move_axis(call->ctx, all, 1, 0)
                                                            : all;
    return all ? om_reshape(call->ctx, om_slice(call->ctx, all, 0, direction, direction + 1, 1),
                            om_value_rank(all) - 1, all->shape.dims + 1)
               : NULL;
}

static om_value *positions(om_call *call, int64_t count) {
    om_tensor *tensor = om_call_tensor(call, call->numbers, OM_SHAPE(count));
    for (int64_t i = 0; tensor && i < count; i++) {
        om_set_number(tensor->data, tensor->dtype, i, (double)i);
    }
    return tensor ? om_constant(call->ctx, tensor) : NULL;
}

/* outputs gets the sequence, and then the states. */
static void run_direction(om_call *call, om_value *x, int direction, bool reverse,
                          om_value **outputs) {
    om_context *ctx = call->ctx;
    const int64_t *dims = om_value_dims(x);
    cell own = {call,
                om_call_is(call, "RNN")   ? RNN
                : om_call_is(call, "GRU") ? GRU
                                          : LSTM,
                call->in[R].shape.dims[2]};
    read_activations(call, &own, direction);
    om_value *biases = directed(call, B, direction);
    om_value *recurrent = directed(call, R, direction);
    int first_gates = own.gates == GRU ? 2 : own.gates;
    own.weights[0] = part(&own, recurrent, 0, 0, first_gates);
    own.weights[1] = part(&own, recurrent, 0, first_gates, own.gates);
    own.biases[0] = part(&own, biases, 0, own.gates, own.gates + first_gates);
    own.biases[1] = part(&own, biases, 0, own.gates + first_gates, 2 * own.gates);
    own.peepholes = directed(call, PEEPHOLES, direction);
    own.lengths = om_call_has(call, LENGTHS)
                      ? om_reshaped(ctx, om_call_arg(call, LENGTHS), OM_SHAPE(dims[1], 1))
                      : NULL;
    om_value *rows = om_reshaped(ctx, x, OM_SHAPE(dims[0] * dims[1], dims[2]));
    om_value *weights = directed(call, W, direction);
    om_value *sums = om_dense(ctx, rows, weights, part(&own, biases, 0, 0, own.gates));
    sums = om_reshaped(ctx, sums, OM_SHAPE(dims[0], dims[1], own.gates * own.size));
    int count = own.gates == LSTM ? 2 : 1;
    for (int i = 0; i < count; i++) {
        outputs[1 + i] =
            om_call_has(call, FIRST_STATE + i)
                ? directed(call, FIRST_STATE + i, direction)
                : om_broadcast(ctx, om_scalar_like(ctx, x, 0), 2, (int64_t[]){dims[1], own.size});
    }
    om_value *sequences[] = {sums, own.lengths ? positions(call, dims[0]) : NULL};
    om_scan(ctx, step, &own, outputs + 1, sequences, outputs,
            OM_SCAN(.state_count = count, .sequence_count = own.lengths ? 2 : 1, .result_count = 1,
                    .reverse = reverse));
}

static om_value *recur(om_call *call) {
    enum { FORWARD, REVERSE, BOTH };
    om_context *ctx = call->ctx;
    int way = om_call_choice(call, "direction", OM_WORDS("forward", "reverse", "bidirectional"));
    bool by_batch = om_call_int(call, "layout", 0);
    if (call->in[X].shape.rank != 3 || call->in[R].shape.rank != 3) {
        return om_call_refuse(call, "its input and its weights must have 3 dimensions");
    }
    om_value *x = om_move_axis(ctx, om_call_arg(call, X), by_batch, 0);
    om_value *outputs[2][3] = {0};
    int directions = way == BOTH ? 2 : 1;
    for (int i = 0; i < directions; i++) {
        run_direction(call, x, i, way == REVERSE || i == 1, outputs[i]);
    }
    for (int i = 0; i < call->node->outputs.count; i++) {
        om_value *y = om_stack(ctx, directions, (om_value *[]){outputs[0][i], outputs[1][i]});
        y = i == 0 ? om_move_axis(ctx, y, 0, 1) : y;
        call->out[i] =
            om_value_term(call->in[X].type, by_batch ? om_move_axis(ctx, y, i == 0 ? 2 : 1, 0) : y);
    }
    return NULL;
}

#define SHARED "activation_alpha activation_beta activations clip direction hidden_size layout"

const om_onnx_op om_onnx_recurrent_ops[] = {
    {"GRU", recur, 3, 6, SHARED " linear_before_reset", OM_HAS_WEIGHTS | OM_IN_F32,
     .more_outputs = 1},
    {"LSTM", recur, 3, 8, SHARED " !input_forget", OM_HAS_WEIGHTS | OM_IN_F32, .more_outputs = 2},
    {"RNN", recur, 3, 6, SHARED, OM_HAS_WEIGHTS | OM_IN_F32, .more_outputs = 1},
    {0},
};
