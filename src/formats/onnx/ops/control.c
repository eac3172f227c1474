/* Subgraphs. A branch is chosen, and a loop unrolled, as the node is evaluated. */
#include "core/error.h"
#include "core/memory.h"
#include "formats/onnx/ops/formulas.h"
#include "ops/movement.h"

#include <stdio.h>

static om_term *term_at(const om_call *call, om_onnx_slots list, int index) {
    return &call->evaluation->terms[list.at[index]];
}

static bool is_folded(const om_call *call) {
    return call->ctx != call->evaluation->ctx;
}

/* Once its inputs' terms are set. */
static bool run_body(om_call *call, const om_onnx_graph *body) {
    om_status status = OM_OK;
    for (int i = 0; status == OM_OK && is_folded(call) && i < body->inputs.count; i++) {
        status = om_evaluation_read(call->evaluation, call->ctx, term_at(call, body->inputs, i));
    }
    /* While a node is folded, so is all inside it. */
    om_context *target = call->evaluation->ctx;
    call->evaluation->ctx = is_folded(call) ? NULL : target;
    if (status == OM_OK && om_call_ok(call)) {
        status = om_evaluate_graph(call->evaluation, body, OM_WHILE_TRACING, OM_AFTERWARDS);
    }
    call->evaluation->ctx = target;
    om_context_name_layer(call->ctx, call->node->name);
    return om_context_accept(call->ctx, status, call->node->op->name) && om_call_ok(call);
}

static om_value *value_of(om_call *call, const om_term *term) {
    return om_term_value(call->evaluation, call->ctx, term, call->numbers);
}

static om_value *branch(om_call *call) {
    const om_onnx_graph *body = call->node->bodies[om_call_number(call, 0, NULL, 0) == 0];
    if (!call->node->bodies[1] || body->inputs.count ||
        body->outputs.count != call->node->outputs.count) {
        return om_call_refuse(call, "it needs two branches, with its outputs and no inputs");
    }
    for (int i = 0, ran = run_body(call, body); ran && i < body->outputs.count; i++) {
        call->out[i] = *term_at(call, body->outputs, i);
    }
    return NULL;
}

typedef struct loop {
    const om_onnx_graph *body;
    int states, results;
    om_term *carried; /* The condition, and then the states. */
    om_value **steps; /* Each step's results, in turn. */
    int count;
} loop;

static om_term known_number(om_call *call, int32_t type, double number) {
    om_tensor *tensor = om_call_tensor(call, om_onnx_type_of(type)->dtype, (om_shape){0});
    if (tensor) {
        om_set_number(tensor->data, tensor->dtype, 0, number);
    }
    return tensor ? om_known_term(type, tensor) : (om_term){0};
}

static bool goes_on(om_call *call, const om_term *condition) {
    if (!condition->known || om_shape_count(&condition->shape) != 1) {
        om_call_refuse(call, "its condition is not one number that is known");
        return false;
    }
    return om_known_at(condition->known, 0) != 0;
}

static void iterate(om_call *call, loop *own, int64_t number) {
    *term_at(call, own->body->inputs, 0) = known_number(call, OM_ONNX(INT64), (double)number);
    for (int i = 0; i <= own->states; i++) {
        *term_at(call, own->body->inputs, 1 + i) = own->carried[i];
    }
    if (!run_body(call, own->body)) {
        return;
    }
    for (int i = 0; i <= own->states; i++) {
        own->carried[i] = *term_at(call, own->body->outputs, i);
    }
    for (int i = 1 + own->states; i < own->body->outputs.count; i++) {
        om_value **steps = om_with_room((void *)own->steps, own->count, sizeof(om_value *));
        if (!om_context_accept(call->ctx, steps ? OM_OK : OM_ERROR_MEMORY, "Loop") || !steps) {
            return;
        }
        own->steps = steps;
        steps[own->count++] = value_of(call, term_at(call, own->body->outputs, i));
    }
}

/* With no steps, only the body's declaration has the other dimensions. Open ones are 0. */
static void give_no_steps(om_call *call, int output) {
    const Onnx__ValueInfoProto *port = om_call_attribute(call, "body")->g->output[1 + output];
    om_shape step = om_onnx_declared_shape(port);
    om_shape shape = OM_SHAPE(0);
    for (int axis = 0; axis < step.rank && shape.rank < OM_MAX_RANK; axis++) {
        shape.dims[shape.rank++] = om_max(0, step.dims[axis]);
    }
    int32_t type = om_onnx_declared_type(port);
    om_call_result(call, output, type ? type : OM_ONNX(FLOAT), shape);
}

static void stack_result(om_call *call, const loop *own, int index, int count) {
    if (!own->steps) {
        give_no_steps(call, own->states + index);
        return;
    }
    om_value **parts = om_alloc((size_t)count, sizeof(om_value *));
    for (int step = 0; parts && step < count; step++) {
        parts[step] = own->steps[step * own->results + index];
    }
    if (om_context_accept(call->ctx, parts ? OM_OK : OM_ERROR_MEMORY, "Loop")) {
        call->out[own->states + index] =
            om_value_term(term_at(call, own->body->outputs, 1 + own->states + index)->type,
                          om_stack(call->ctx, count, parts));
    }
    om_free((void *)parts);
}

static om_value *repeat(om_call *call) {
    loop own = {call->node->bodies[0], call->count - 2};
    own.results = call->node->outputs.count - own.states;
    bool fits = own.body && own.states >= 0 && own.results >= 0 &&
                own.body->inputs.count == call->count &&
                own.body->outputs.count == 1 + call->node->outputs.count;
    for (int i = 0; fits && i < own.states; i++) {
        fits = om_call_has(call, 2 + i);
    }
    if (!fits) {
        return om_call_refuse(call, "its body does not fit its inputs and outputs");
    }
    if (!(own.carried = om_alloc((size_t)call->count, sizeof *own.carried))) {
        return om_context_fail(call->ctx, OM_ERROR_MEMORY, "Loop");
    }
    memcpy(own.carried, call->in + 1, (size_t)(call->count - 1) * sizeof *own.carried);
    own.carried[0] = om_call_has(call, 1) ? call->in[1] : known_number(call, OM_ONNX(BOOL), 1);
    double most = om_call_number(call, 0, NULL, INFINITY);
    int count = 0;
    while (om_call_ok(call) && count < most && goes_on(call, own.carried)) {
        iterate(call, &own, count++);
    }
    memcpy(call->out, own.carried + 1, (size_t)own.states * sizeof *own.carried);
    for (int i = 0; om_call_ok(call) && i < own.results; i++) {
        stack_result(call, &own, i, count);
    }
    om_free((void *)own.steps);
    om_free(own.carried);
    return NULL;
}

static int sequence_count(const om_call *call) {
    return (int)om_max(0, om_min(om_call_int(call, "num_scan_inputs", 0), OM_MANY + 1));
}

static void scan_step(om_context *ctx, om_value **states, om_value *const *slices,
                      om_value **results, void *user) {
    (void)ctx;
    om_call *call = user;
    const om_onnx_graph *body = call->node->bodies[0];
    int count = call->count - sequence_count(call);
    for (int i = 0; i < call->count; i++) {
        *term_at(call, body->inputs, i) =
            om_value_term(call->in[i].type, i < count ? states[i] : slices[i - count]);
    }
    for (int i = 0, ran = run_body(call, body); ran && i < body->outputs.count; i++) {
        *(i < count ? &states[i] : &results[i - count]) =
            value_of(call, term_at(call, body->outputs, i));
    }
}

static int64_t listed(const om_call *call, const char *side, const char *what, int index) {
    char name[32];
    (void)snprintf(name, sizeof name, "scan_%s_%s", side, what);
    const Onnx__AttributeProto *list = om_call_attribute(call, name);
    return list && (size_t)index < list->n_ints ? list->ints[index] : 0;
}

/* Between a sequence as the node has it, and one that runs forwards along the first axis. */
static om_value *align(om_call *call, om_value *x, bool is_input, int index) {
    const char *side = is_input ? "input" : "output";
    int axis = om_call_axis(call, listed(call, side, "axes", index), om_value_rank(x));
    x = is_input ? om_move_axis(call->ctx, x, axis, 0) : x;
    x = listed(call, side, "directions", index)
            ? om_slice(call->ctx, x, 0, INT64_MAX, INT64_MIN, -1)
            : x;
    return is_input ? x : om_move_axis(call->ctx, x, 0, axis);
}

static om_value *scan(om_call *call) {
    const om_onnx_graph *body = call->node->bodies[0];
    int outputs = call->node->outputs.count;
    int states = call->count - sequence_count(call);
    if (!body || states < 0 || states > outputs || body->inputs.count != call->count ||
        body->outputs.count != outputs) {
        return om_call_refuse(call, "its body does not fit its inputs and outputs");
    }
    om_value **values = om_alloc((size_t)call->count + (size_t)outputs, sizeof(om_value *));
    if (!values) {
        return om_context_fail(call->ctx, OM_ERROR_MEMORY, "Scan");
    }
    for (int i = 0; i < call->count; i++) {
        values[i] =
            i < states ? om_call_arg(call, i) : align(call, om_call_arg(call, i), true, i - states);
        om_context_accept(call->ctx, om_context_check_value(call->ctx, values[i]), "Scan");
    }
    om_value **results = values + call->count;
    om_scan(call->ctx, scan_step, call, values, values + states, results,
            OM_SCAN(.state_count = states, .sequence_count = call->count - states,
                    .result_count = outputs - states));
    for (int i = 0; i < outputs; i++) {
        call->out[i] = om_value_term(
            term_at(call, body->outputs, i)->type,
            i < states ? values[i] : align(call, results[i - states], false, i - states));
    }
    om_free((void *)values);
    return NULL;
}

const om_onnx_op om_onnx_control_ops[] = {
    {"If", branch, 1, 1, "else_branch then_branch", OM_IN_F32, OM_IN(0), OM_MANY},
    {"Loop", repeat, 0, OM_MANY, "body", OM_IN_F32, OM_IN(0) | OM_IN(1), OM_MANY},
    {"Scan", scan, 1, OM_MANY,
     "body num_scan_inputs scan_input_axes scan_input_directions scan_output_axes "
     "scan_output_directions",
     OM_IN_F32, .more_outputs = OM_MANY},
    {0},
};
