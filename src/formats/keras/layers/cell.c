#include "formats/keras/layers/cell.h"

#include "formats/keras/layers/window.h"

/* Inside the loop every value is plain, with its units along axis 1. */
typedef struct cell {
    om_keras_call call; /* Once the loop's body is open, it builds there. */
    int64_t units;
    int gates;
    bool is_convolution, channels_last, resets_after;
    om_keras_window window;
    const char *kernel, *bias; /* Of the recurrent product. */
    const char *candidate_kernel;
} cell;

static bool is(const om_keras_layer *layer, const char *op) {
    return layer->kind->op && om_is_one_of(layer->kind->op, OM_WORDS(op));
}

int om_keras_state_count(const om_keras_layer *layer) {
    return is(layer, "LSTM") || is(layer, "ConvLSTM") ? 2 : is(layer, "GRU") || is(layer, "RNN");
}

static void split(om_onnx_builder *builder, om_keras_value x, int axis, int count,
                  om_keras_value *parts) {
    const char *names[4] = {0};
    om_onnx_add_many(builder, "Split", OM_WORDS(x.name),
                     OM_ONNX_ATTRIBUTES(OM_ONNX_INT("axis", axis)), count, names);
    x.shape.dims[axis] /= count;
    for (int i = 0; i < count; i++) {
        parts[i] = om_keras_like(x, names[i]);
    }
}

static const char *rows(om_onnx_builder *builder, const char *matrix, int64_t first, int64_t end) {
    const char *from = om_onnx_add_ints(builder, 1, &first);
    return OM_KERAS_NODE(builder, "Slice", matrix, from, om_onnx_add_ints(builder, 1, &end));
}

/* The input's share of the gates does not depend on the state, so all steps take one product. */
static om_keras_value project_dense(cell *own, om_keras_value x) {
    om_keras_call *call = &own->call;
    int64_t units = own->units, width = own->gates * units, depth = x.shape.dims[2];
    const char *kernel =
        om_keras_kernel(call, "kernel", OM_SHAPE(depth, width), OM_SHAPE(width, depth));
    own->kernel =
        om_keras_kernel(call, "recurrent_kernel", OM_SHAPE(units, width), OM_SHAPE(width, units));
    const char *bias = NULL;
    if (own->resets_after && om_keras_has_weight(call, "bias")) {
        om_keras_value both =
            om_keras_weight(call, "bias", OM_SHAPE(2, width), OM_SHAPE(2 * width));
        bias = rows(call->builder, both.name, 0, width);
        own->bias = rows(call->builder, both.name, width, 2 * width);
    } else {
        bias = om_keras_vector(call, "bias", width);
    }
    if (own->gates == 3 && !own->resets_after) {
        own->candidate_kernel = rows(call->builder, own->kernel, 2 * units, width);
        own->kernel = rows(call->builder, own->kernel, 0, 2 * units);
    }
    return om_keras_project(call->builder, x, kernel, bias, width);
}

static om_keras_value project_images(cell *own, om_keras_value x) {
    om_keras_call *call = &own->call;
    om_onnx_builder *builder = call->builder;
    om_keras_window window = om_keras_read_window(call, "kernel_size", x.shape.rank - 3);
    own->window = om_keras_same_window(window.size);
    om_keras_value image =
        om_keras_to_image(builder, om_keras_fold(builder, x, 2), own->channels_last);
    int64_t width = 4 * own->units, depth = image.shape.dims[1];
    om_keras_filter filter = {"Conv", .channels = width, .groups = 1};
    filter.kernel = om_keras_kernel(call, "kernel", om_keras_stored_kernel(&window, depth, width),
                                    om_keras_onnx_kernel(&window, width, depth));
    own->kernel = om_keras_kernel(call, "recurrent_kernel",
                                  om_keras_stored_kernel(&window, own->units, width),
                                  om_keras_onnx_kernel(&window, width, own->units));
    filter.bias = om_keras_vector(call, "bias", width);
    return om_keras_unfold(builder, om_keras_slide(builder, image, &window, filter), x, 2);
}

/* Activations see Keras's own axes. */
static om_keras_value activate(cell *own, const char *key, om_keras_value x) {
    x = om_keras_activate(&own->call, key, om_keras_from_image(x, own->channels_last));
    return om_keras_to_image(own->call.builder, x, own->channels_last);
}

static om_keras_value recur(cell *own, om_keras_value h, int gates) {
    int64_t width = gates * own->units;
    om_keras_filter filter = {"Conv", own->kernel, "", width, 1};
    return own->is_convolution
               ? om_keras_slide(own->call.builder, h, &own->window, filter)
               : om_keras_project(own->call.builder, h, own->kernel, own->bias, width);
}

static void lstm_step(cell *own, om_keras_value x, om_keras_value *states) {
    om_onnx_builder *builder = own->call.builder;
    enum { INPUT, FORGET, CANDIDATE, OUTPUT };
    om_keras_value gates[4];
    split(builder, om_keras_binary(builder, "Add", x, recur(own, states[0], 4)), 1, 4, gates);
    for (int i = 0; i < 4; i++) {
        gates[i] = activate(own, i == CANDIDATE ? "activation" : "recurrent_activation", gates[i]);
    }
    om_keras_value kept = om_keras_binary(builder, "Mul", gates[FORGET], states[1]);
    om_keras_value added = om_keras_binary(builder, "Mul", gates[INPUT], gates[CANDIDATE]);
    states[1] = om_keras_binary(builder, "Add", kept, added);
    states[0] =
        om_keras_binary(builder, "Mul", gates[OUTPUT], activate(own, "activation", states[1]));
}

static om_keras_value gru_step(cell *own, om_keras_value x, om_keras_value h) {
    om_onnx_builder *builder = own->call.builder;
    enum { UPDATE, RESET, CANDIDATE };
    int count = own->resets_after ? 3 : 2;
    om_keras_value gates[3], inner[3];
    split(builder, x, 1, 3, gates);
    split(builder, recur(own, h, count), 1, count, inner);
    for (int i = UPDATE; i <= RESET; i++) {
        gates[i] = activate(own, "recurrent_activation",
                            om_keras_binary(builder, "Add", gates[i], inner[i]));
    }
    om_keras_value reset =
        om_keras_binary(builder, "Mul", gates[RESET], own->resets_after ? inner[CANDIDATE] : h);
    if (!own->resets_after) {
        reset = om_keras_project(builder, reset, own->candidate_kernel, "", own->units);
    }
    om_keras_value candidate =
        activate(own, "activation", om_keras_binary(builder, "Add", gates[CANDIDATE], reset));
    om_keras_value distance = om_keras_binary(builder, "Sub", h, candidate);
    return om_keras_binary(builder, "Add", candidate,
                           om_keras_binary(builder, "Mul", gates[UPDATE], distance));
}

static void step(cell *own, om_keras_value x, om_keras_value *states) {
    if (own->gates == 4) {
        lstm_step(own, x, states);
    } else if (own->gates == 3) {
        states[0] = gru_step(own, x, states[0]);
    } else {
        x = om_keras_binary(own->call.builder, "Add", x, recur(own, states[0], 1));
        states[0] = activate(own, "activation", x);
    }
}

static om_keras_value body_input(om_onnx_builder *body, om_keras_value like, bool is_one_step) {
    for (int axis = 1; is_one_step && axis + 1 < like.shape.rank; axis++) {
        like.shape.dims[axis] = like.shape.dims[axis + 1];
    }
    like.shape.rank -= is_one_step;
    return om_keras_like(like, om_onnx_add_input(body, NULL, like.type, &like.shape));
}

/* The loop carries the states and then, if that can differ from the first of them, its output. */
static void build_body(cell *own, const om_keras_sweep *sweep, const om_keras_value *inputs,
                       int states, int carried) {
    om_onnx_builder *body = own->call.builder;
    om_keras_value before[3] = {0}, after[3] = {0};
    for (int i = 0; i < carried; i++) {
        before[i] = after[i] = body_input(body, inputs[i], false);
    }
    step(own, body_input(body, inputs[carried], true), after);
    om_keras_value output = after[0];
    if (sweep->mask.name) {
        om_keras_value valid = body_input(body, inputs[carried + 1], true);
        for (int i = 0; i < states; i++) {
            after[i] = om_keras_where(body, valid, after[i], before[i]);
        }
        if (sweep->zeroes_masked) {
            output = om_keras_where(body, valid, output, om_keras_scalar(body, 0));
        } else {
            output =
                carried > states ? om_keras_where(body, valid, output, before[states]) : after[0];
        }
    }
    after[states] = output;
    for (int i = 0; i < carried + sweep->wants_sequence; i++) {
        om_keras_value y = i < carried ? after[i] : output;
        om_onnx_add_output(body, y.name, NULL, y.type, &y.shape);
    }
}

static om_keras_value initial_state(cell *own, om_keras_value given, om_keras_value gates) {
    om_onnx_builder *builder = own->call.builder;
    om_keras_sizes sizes = {0};
    om_keras_take(&sizes, gates, 0, 1);
    om_keras_put(&sizes, own->units);
    om_keras_take(&sizes, gates, 3, gates.shape.rank);
    if (!given.name) {
        return om_keras_expand(builder, om_keras_scalar(builder, 0), &sizes);
    }
    given = om_keras_to_image(builder, om_keras_cast(builder, given, OM_ONNX(FLOAT)),
                              own->channels_last);
    (void)OM_KERAS_REQUIRE(
        builder, given.shape.rank == sizes.shape.rank && given.shape.dims[1] == own->units,
        "an initial state does not have the shape of its output");
    given.shape = sizes.shape;
    return given;
}

static void scan(cell *own, om_keras_sweep *sweep, const om_keras_value *inputs, int carried) {
    om_onnx_builder *builder = own->call.builder, body = om_onnx_start_body(builder);
    int states = om_keras_state_count(own->call.layer), scanned = sweep->mask.name ? 2 : 1;
    if (!om_keras_ok(builder)) {
        return;
    }
    own->call.builder = &body;
    build_body(own, sweep, inputs, states, carried);
    own->call.builder = builder;

    const char *names[6] = {0}, *results[4] = {0};
    for (int i = 0; i < carried + scanned; i++) {
        names[i] = inputs[i].name;
    }
    /* Steps go behind the channels, if that is how the result is to lie. */
    bool is_moved = own->is_convolution && own->channels_last;
    int64_t axes[] = {1, 1}, directions[] = {sweep->backwards, sweep->backwards};
    int64_t output_axis = is_moved ? 2 : 1;
    int64_t output_direction = sweep->backwards != sweep->reverses_sequence;
    om_onnx_attribute attributes[] = {OM_ONNX_GRAPH("body", body.graph),
                                      OM_ONNX_INT("num_scan_inputs", scanned),
                                      OM_ONNX_INTS("scan_input_axes", scanned, axes),
                                      OM_ONNX_INTS("scan_input_directions", scanned, directions),
                                      OM_ONNX_INTS("scan_output_axes", 1, &output_axis),
                                      OM_ONNX_INTS("scan_output_directions", 1, &output_direction),
                                      {0}};
    attributes[4].name = sweep->wants_sequence ? attributes[4].name : NULL;
    om_onnx_add_many(builder, "Scan", names, attributes, carried + sweep->wants_sequence, results);
    for (int i = 0; i < states; i++) {
        sweep->states[i] = om_keras_from_image(om_keras_like(inputs[i], results[i]), is_moved);
    }
    sweep->output = om_keras_like(sweep->states[0], results[carried > states ? states : 0]);
    if (sweep->wants_sequence) {
        om_shape *shape = &sweep->output.shape;
        for (int axis = shape->rank++; axis > 1; axis--) {
            shape->dims[axis] = shape->dims[axis - 1];
        }
        shape->dims[1] = sweep->x.shape.dims[1];
        sweep->output.name = results[carried];
    }
}

void om_keras_run_cell(om_keras_call *call, om_keras_sweep *sweep) {
    om_onnx_builder *builder = call->builder;
    int states = om_keras_state_count(call->layer);
    cell own = {*call, .is_convolution = is(call->layer, "ConvLSTM"), .bias = ""};
    own.gates = states == 2 ? 4 : is(call->layer, "GRU") ? 3 : 1;
    own.units = om_keras_count(call, own.is_convolution ? "filters" : "units", 0);
    own.channels_last = own.is_convolution && om_keras_channels_last(call);
    own.resets_after = own.gates == 3 && om_keras_flag(call, "reset_after", false);
    int rank = own.is_convolution ? call->layer->kind->rank : 3;
    if (!OM_KERAS_REQUIRE(builder, sweep->x.shape.rank == rank, "its input needs %d axes", rank) ||
        !OM_KERAS_REQUIRE(builder, !sweep->mask.name || sweep->mask.shape.rank == 2,
                          "its mask must have one element a step")) {
        return;
    }
    om_keras_value gates = (own.is_convolution ? project_images : project_dense)(&own, sweep->x);
    bool carries_output =
        sweep->mask.name &&
        (sweep->zeroes_masked ? !sweep->wants_sequence : sweep->initial[0].name != NULL);
    int carried = states + carries_output;
    om_keras_value inputs[5];
    for (int i = 0; i < carried; i++) {
        inputs[i] =
            initial_state(&own, i < states ? sweep->initial[i] : (om_keras_value){0}, gates);
    }
    inputs[carried] = gates;
    inputs[carried + 1] = sweep->mask;
    for (int axis = 2; sweep->mask.name && axis < rank; axis++) {
        inputs[carried + 1] = om_keras_unsqueeze(builder, inputs[carried + 1], axis);
    }
    scan(&own, sweep, inputs, carried);
}
