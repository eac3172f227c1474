#include "formats/onnx/evaluation.h"

#include "core/error.h"
#include "core/memory.h"
#include "formats/onnx/call.h"
#include "ops/reduce.h"

enum { MOST_NODES = 1 << 20 };
#define MOST_FOLDED_BYTES (INT64_C(1) << 32)

/* Whether it is to be differentiated or assigned, so that nothing may be folded from it. */
static bool varies(const om_value *value) {
    bool taped = false;
    for (int i = 0; i < OM_MAX_TAPES; i++) {
        taped = taped || value->tape_entry[i];
    }
    return taped || !value->tensor;
}

om_status om_evaluation_begin(om_evaluation *own) {
    const om_onnx_program *program = own->program;
    if (!(own->terms = om_alloc((size_t)program->slot_count, sizeof *own->terms))) {
        return OM_ERROR_MEMORY;
    }
    for (int i = 0; i < program->slot_count; i++) {
        const om_onnx_slot *slot = &program->slots[i];
        /* Capturing it also has a plan compiled again once it is assigned. */
        om_value *value =
            slot->is_parameter && own->ctx ? om_constant(own->ctx, slot->tensor) : NULL;
        if (slot->tensor) {
            own->terms[i] = value && varies(value) ? om_value_term(slot->type, value)
                                                   : om_known_term(slot->type, slot->tensor);
        }
    }
    return OM_OK;
}

void om_evaluation_end(om_evaluation *own) {
    om_context_destroy(own->exact);
    om_context_destroy(own->fast);
    for (int i = 0; i < own->tensor_count; i++) {
        om_tensor_release(own->tensors[i]);
    }
    om_free((void *)own->tensors);
    om_free(own->terms);
}

static om_status check_room(const om_evaluation *own, int64_t bytes) {
    return own->bytes + bytes <= MOST_FOLDED_BYTES
               ? OM_OK
               : OM_FAIL(OM_ERROR_LIMIT, "the values made on the host are past the limit of 4 GiB");
}

static om_status make_room(om_evaluation *own, const om_shape *shape, om_dtype dtype) {
    OM_TRY(om_shape_check(shape));
    own->bytes += om_shape_count(shape) * (int64_t)om_dtype_bytes(dtype);
    OM_TRY(check_room(own, 0));
    om_tensor **list = om_with_room((void *)own->tensors, own->tensor_count, sizeof(om_tensor *));
    own->tensors = list ? list : own->tensors;
    return list ? OM_OK : OM_ERROR_MEMORY;
}

om_status om_evaluation_tensor(om_evaluation *own, const om_shape *shape, om_dtype dtype,
                               om_tensor **tensor) {
    OM_TRY(make_room(own, shape, dtype));
    OM_TRY(om_tensor_new_typed(shape, dtype, OM_NCHW, tensor));
    own->tensors[own->tensor_count++] = *tensor;
    return OM_OK;
}

om_status om_evaluation_read(om_evaluation *own, om_context *ctx, om_term *term) {
    if (!term->value) {
        return OM_OK;
    }
    om_dtype dtype = om_onnx_type_of(term->type)->dtype;
    OM_TRY(make_room(own, &term->shape, dtype));
    OM_TRY(om_read(ctx, om_term_value(own, ctx, term, dtype), OM_NCHW, &term->known));
    own->tensors[own->tensor_count++] = term->known;
    term->value = NULL;
    return OM_OK;
}

om_value *om_term_value(om_evaluation *own, om_context *ctx, const om_term *term, om_dtype dtype) {
    if (!term->known) {
        return !term->value || term->value->dtype == dtype ? term->value
                                                           : om_cast(ctx, term->value, dtype);
    }
    om_tensor *tensor = term->known;
    if (tensor->dtype != dtype) {
        if (!om_context_accept(ctx, om_evaluation_tensor(own, &term->shape, dtype, &tensor),
                               "a constant")) {
            return NULL;
        }
        for (int64_t i = om_shape_count(&term->shape) - 1; i >= 0; i--) {
            om_set_number(tensor->data, dtype, i, om_known_at(term->known, i));
        }
    }
    return om_constant(ctx, tensor);
}

static bool folds(const om_evaluation *own, const om_onnx_node *node) {
    bool known = true;
    for (int i = 0; i < node->reads.count; i++) {
        known = known && own->terms[node->reads.at[i]].known;
    }
    if (known && node->op->flags & OM_ON_BYTES) {
        /* The integer kernels want constant bytes under a dequantize, and a bias in floats. */
        known = strcmp(node->op->name, "QuantizeLinear") == 0 ||
                own->terms[node->reads.at[0]].type == OM_ONNX(INT32) ||
                own->program->slots[node->outputs.at[0]].is_setting;
    }
    return known || !own->ctx;
}

/* Sizes and indices can be past what f32 holds exactly. */
static bool needs_f64(const om_call *call) {
    bool needs = false;
    for (int i = 0; i < call->count; i++) {
        needs = needs || (om_onnx_type_of(call->in[i].type)->dtype == OM_I64 &&
                          !om_onnx_is_setting(call->node, i));
    }
    return needs && !(call->node->op->flags & (OM_IN_F32 | OM_ON_BYTES));
}

static om_value *wrap_around(om_context *ctx, om_value *x, const om_onnx_type *type) {
    if (!x || type->dtype == OM_F32 || type->bytes > 2 || !om_dtype_is_float(x->dtype)) {
        return x;
    }
    double span = type->bytes == 1 ? 256 : 65536;
    om_value *turns = om_plus(ctx, om_times(ctx, x, 1 / span), type->is_signed ? 0.5 : 0);
    return om_sub(ctx, x, om_times(ctx, om_floor(ctx, turns), span));
}

static void watch(om_evaluation *own, om_value *x) {
    om_context *ctx = own->ctx;
    if (x && om_shape_count(&x->shape) > 0) {
        x = x->dtype == OM_F32 ? x : om_cast(ctx, x, OM_F32);
        x = om_reduce(ctx, &om_op_reduce_max, om_abs(ctx, x), OM_AXIS(x->shape.rank) - 1);
        x = om_reshape(ctx, x, 0, NULL);
        own->largest_integer = own->largest_integer ? om_maximum(ctx, own->largest_integer, x) : x;
    }
}

static void watch_integers(om_call *call, om_value *result) {
    om_evaluation *own = call->evaluation;
    if (own->watches_integers && call->ctx == own->ctx && call->node->op->flags & OM_MAY_ROUND &&
        om_onnx_type_of(call->in[0].type)->dtype == OM_I64) {
        watch(own, result);
        for (int i = 0; i < call->count; i++) {
            watch(own, om_onnx_is_setting(call->node, i) ? NULL : om_call_arg(call, i));
        }
    }
}

static void lower(om_call *call) {
    unsigned flags = call->node->op->flags;
    om_term *first = call->out;
    first->type = flags & OM_GIVES_BOOL ? OM_ONNX(BOOL) : call->count ? call->in[0].type : 0;
    om_value *value = call->node->op->lower(call);
    if (value) {
        watch_integers(call, value);
        value = flags & OM_WRAPS_AROUND
                    ? wrap_around(call->ctx, value, om_onnx_type_of(first->type))
                    : value;
        *first = om_value_term(first->type, value);
    }
    for (int i = 0; i < call->node->outputs.count; i++) {
        if (call->node->outputs.at[i] >= 0 && !call->out[i].known && !call->out[i].value) {
            om_call_refuse(call, "it does not give output %d", i);
        }
    }
}

static om_status status_of(const om_context *ctx) {
    return ctx->status == OM_OK ? OM_OK : OM_FAIL(ctx->status, "%s", ctx->message);
}

static om_status fold(om_evaluation *own, om_call *call) {
    bool exact = needs_f64(call);
    om_context **host = exact ? &own->exact : &own->fast;
    if (!*host) {
        OM_TRY(om_context_create(
            OM_DEVICE(.device = exact ? "reference" : "cpu", .threads = own->threads), host));
    }
    om_context *ctx = call->ctx = *host;
    call->numbers = exact ? OM_F64 : OM_F32;
    om_context_name_layer(ctx, call->node->name);
    om_composite_open(ctx);
    lower(call);
    int64_t pending = 0;
    for (int i = 0; i < ctx->graph.node_count; i++) {
        pending += (int64_t)om_value_bytes(ctx->graph.nodes[i]->out);
    }
    om_context_accept(ctx, check_room(own, pending), call->node->op->name);
    for (int i = 0; om_context_usable(ctx) && i < call->node->outputs.count; i++) {
        om_context_accept(ctx, om_evaluation_read(own, ctx, &call->out[i]), call->node->op->name);
    }
    om_composite_close(ctx, NULL);
    return status_of(ctx);
}

static om_status evaluate_node(om_evaluation *own, const om_onnx_node *node, om_term *terms) {
    om_call call = {
        own, node, own->ctx, OM_F32, node->inputs.count, terms, terms + node->inputs.count};
    for (int i = 0; i < call.count; i++) {
        terms[i] = node->inputs.at[i] >= 0 ? own->terms[node->inputs.at[i]] : (om_term){0};
        if (om_onnx_is_setting(node, i) && terms[i].value) {
            return OM_FAIL(OM_ERROR_UNSUPPORTED, "%.200s: %s needs the contents of '%.200s'",
                           node->name, node->op->name, node->proto->input[i]);
        }
    }
    if (folds(own, node)) {
        OM_TRY(fold(own, &call));
    } else {
        om_context_name_layer(own->ctx, node->name);
        lower(&call);
        OM_TRY(status_of(own->ctx));
    }
    for (int i = 0; i < node->outputs.count; i++) {
        if (node->outputs.at[i] >= 0) {
            own->terms[node->outputs.at[i]] = call.out[i];
        }
    }
    return OM_OK;
}

om_status om_evaluate_graph(om_evaluation *own, const om_onnx_graph *graph, om_onnx_stage first,
                            om_onnx_stage last) {
    if ((own->nodes += graph->node_count + 1) > MOST_NODES) {
        return OM_FAIL(OM_ERROR_LIMIT, "with its loops unrolled, it is past the limit of %d nodes",
                       MOST_NODES);
    }
    for (const om_onnx_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        if (node->stage >= first && node->stage <= last) {
            om_term *terms =
                om_alloc((size_t)node->inputs.count + (size_t)node->outputs.count, sizeof *terms);
            om_status status = terms ? evaluate_node(own, node, terms) : OM_ERROR_MEMORY;
            om_free(terms);
            OM_TRY(status);
        }
    }
    return OM_OK;
}
