/* Tracing a network, and running it. */
#include "core/error.h"
#include "core/memory.h"
#include "formats/onnx/call.h"
#include "runtime/function.h"

/* The compiled part computes on integers as f32. */
enum { INEXACT_INTEGERS = 1 << 24 };

struct om_onnx_runner {
    const om_onnx_network *network;
    om_device_options device;
    om_function *function;
    /* The same with the largest integer as one more output. It takes over from the first trace
     * that finds arithmetic on integers. */
    om_function *checked;
    atomic_bool needs_check;
    atomic_int *types; /* Of the program's results. Only a trace finds them. */
};

typedef struct tracing {
    const om_onnx_network *network;
    om_mode mode;
    int threads;
    om_tensor *const *contents; /* Of the inputs, or NULL. */
    atomic_int *types;          /* NULL if the results are the outputs. */
    atomic_bool *needs_check;   /* Or NULL. */
    bool checks;                /* The largest integer follows the results. */
} tracing;

static om_status evaluate(const tracing *job, om_evaluation *own, om_value *const *inputs,
                          om_value **outputs) {
    const om_onnx_program *program = own->program;
    OM_TRY(om_evaluation_begin(own));
    for (int i = 0; i < job->network->input_count; i++) {
        int slot = program->graph.inputs.at[i];
        int32_t type = job->network->inputs[i].type;
        OM_TRY(om_context_check_value(own->ctx, inputs[i]));
        own->terms[slot] = job->contents && program->slots[slot].is_setting
                               ? om_known_term(type, job->contents[i])
                               : om_value_term(type, inputs[i]);
    }
    OM_TRY(om_evaluate_graph(own, &program->graph, OM_WHILE_TRACING, OM_WHILE_RUNNING));
    for (int i = 0; i < program->results.count; i++) {
        const om_term *term = &own->terms[program->results.at[i]];
        int32_t type = job->types ? term->type : job->network->outputs[i].type;
        outputs[i] = om_term_value(own, own->ctx, term, om_onnx_type_of(type)->dtype);
        if (job->types) {
            job->types[i] = type;
        }
    }
    if (job->needs_check && own->largest_integer) {
        *job->needs_check = true;
    }
    if (job->checks) {
        outputs[program->results.count] =
            own->largest_integer ? own->largest_integer : om_scalar(own->ctx, OM_F32, 0);
    }
    return OM_OK;
}

static void trace(om_context *ctx, const tracing *job, om_value *const *inputs,
                  om_value **outputs) {
    om_evaluation own = {job->network->program, ctx, job->mode, job->threads,
                         job->needs_check != NULL};
    char outer[OM_NAME_BYTES];
    memcpy(outer, ctx->layer, sizeof outer);
    om_composite_open(ctx); /* So that an eager context, too, fuses across nodes. */
    om_status status = evaluate(job, &own, inputs, outputs);
    om_context_name_layer(ctx, outer);
    if (status != OM_OK) {
        char cause[OM_MESSAGE_BYTES];
        memcpy(cause, om_last_error(), strlen(om_last_error()) + 1);
        om_context_raise(ctx, status, cause);
    }
    for (int i = 0; i < own.program->results.count + job->checks; i++) {
        outputs[i] = om_context_usable(ctx) ? om_keep(ctx, outputs[i]) : NULL;
    }
    om_composite_close(ctx, NULL);
    om_evaluation_end(&own);
}

void om_onnx_forward(om_context *ctx, const om_onnx_network *network, om_value *const *inputs,
                     om_mode mode, om_value **outputs) {
    memset((void *)outputs, 0, (size_t)network->output_count * sizeof(om_value *));
    if (network->needs_contents) {
        om_context_fail(ctx,
                        OM_FAIL(OM_ERROR_UNSUPPORTED, "shapes from here on depend on the inputs' "
                                                      "contents, so the model can only be run"),
                        network->needs_contents);
    } else if (om_context_usable(ctx)) {
        trace(ctx, &(tracing){network, mode, .threads = 1}, inputs, outputs);
    }
}

static bool has_late_nodes(const om_onnx_program *program) {
    return program->results.at != program->graph.outputs.at;
}

static tracing job_of(om_onnx_runner *runner, om_tensor *const *contents, bool checks) {
    return (tracing){runner->network,
                     OM_EVALUATE,
                     runner->device.threads,
                     contents,
                     has_late_nodes(runner->network->program) ? runner->types : NULL,
                     &runner->needs_check,
                     checks};
}

static void trace_for_any_run(om_context *ctx, om_value *const *inputs, om_value **outputs,
                              void *runner) {
    tracing job = job_of(runner, NULL, false);
    trace(ctx, &job, inputs, outputs);
}

static void trace_for_checked_runs(om_context *ctx, om_value *const *inputs, om_value **outputs,
                                   void *runner) {
    tracing job = job_of(runner, NULL, true);
    trace(ctx, &job, inputs, outputs);
}

static void trace_for_one_run(om_context *ctx, om_value *const *inputs, om_value **outputs,
                              void *job) {
    trace(ctx, job, inputs, outputs);
}

om_status om_onnx_runner_create(const om_onnx_network *network, const om_device_options *device,
                                om_onnx_runner **runner) {
    int count = network->program->results.count;
    om_onnx_runner *made = om_alloc(1, sizeof *made);
    om_status status = made && (made->types = om_alloc((size_t)count, sizeof *made->types))
                           ? om_function_create(trace_for_any_run, made, network->input_count,
                                                count, device, &made->function)
                           : OM_ERROR_MEMORY;
    if (status == OM_OK) {
        status = om_function_create(trace_for_checked_runs, made, network->input_count, count + 1,
                                    device, &made->checked);
    }
    if (status != OM_OK) {
        om_onnx_runner_destroy(made);
        *runner = NULL;
        return status;
    }
    const om_device *opened = &made->function->device;
    made->network = network;
    made->device = *OM_DEVICE(.device = opened->name, .threads = opened->threads,
                              .precision = opened->precision);
    *runner = made;
    return OM_OK;
}

void om_onnx_runner_destroy(om_onnx_runner *runner) {
    if (runner) {
        om_function_destroy(runner->function);
        om_function_destroy(runner->checked);
        om_free(runner->types);
        om_free(runner);
    }
}

om_function *om_onnx_runner_function(om_onnx_runner *runner) {
    if (runner->network->program->has_setting_inputs) {
        om_set_error("an input of this model is a shape or a setting, so each run compiles anew");
        return NULL;
    }
    return runner->function;
}

static om_status check_exact(const om_tensor *tensor) {
    for (int64_t i = 0; tensor->dtype == OM_I64 && i < om_shape_count(&tensor->shape); i++) {
        int64_t number = om_known_int(tensor, i);
        if (number <= -INEXACT_INTEGERS || number >= INEXACT_INTEGERS) {
            return OM_FAIL(OM_ERROR_UNSUPPORTED,
                           "not supported: integers of 2^24 or more, such as %" PRId64, number);
        }
    }
    return OM_OK;
}

static om_status check_outputs(const om_onnx_network *network, om_tensor *const *outputs) {
    const om_onnx_program *program = network->program;
    for (int i = 0; i < network->output_count; i++) {
        if (program->slots[program->graph.outputs.at[i]].stage == OM_WHILE_RUNNING) {
            OM_TRY(om_blame(check_exact(outputs[i]), network->outputs[i].name));
        }
    }
    return OM_OK;
}

static om_status check_input(const om_onnx_port *port, bool is_setting, const om_tensor *tensor) {
    om_dtype dtype = om_onnx_type_of(port->type)->dtype;
    if (!tensor || tensor->dtype != dtype) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "it must be a tensor of %s", om_dtype_name(dtype));
    }
    return is_setting ? OM_OK : check_exact(tensor);
}

static void release_all(om_tensor **tensors, int count) {
    for (int i = 0; i < count; i++) {
        om_tensor_release(tensors[i]);
        tensors[i] = NULL;
    }
}

static om_status run_checked(om_onnx_runner *runner, om_function *function,
                             om_tensor *const *inputs, om_tensor **results) {
    int count = runner->network->program->results.count;
    om_tensor **all = om_alloc((size_t)count + 1, sizeof(om_tensor *));
    om_status status = all ? om_function_run(function, inputs, all) : OM_ERROR_MEMORY;
    if (status == OM_OK) {
        float largest = *(const float *)all[count]->data;
        om_tensor_release(all[count]);
        memcpy((void *)results, (void *)all, (size_t)count * sizeof(om_tensor *));
        if (largest >= INEXACT_INTEGERS) {
            status = OM_FAIL(
                OM_ERROR_UNSUPPORTED,
                "not supported: integers of 2^24 or more, and its arithmetic reaches %g", largest);
        }
    }
    om_free((void *)all);
    return status;
}

/* The caller releases the results, even on failure. */
static om_status run_compiled(om_onnx_runner *runner, om_tensor *const *inputs,
                              om_tensor **results) {
    const om_onnx_program *program = runner->network->program;
    if (program->has_setting_inputs) {
        tracing job = job_of(runner, inputs, true);
        om_function *function = NULL;
        OM_TRY(om_function_create(trace_for_one_run, &job, program->graph.inputs.count,
                                  program->results.count + 1, &runner->device, &function));
        om_status status = run_checked(runner, function, inputs, results);
        om_function_destroy(function);
        return status;
    }
    if (!runner->needs_check) {
        OM_TRY(om_function_run(runner->function, inputs, results));
        if (!runner->needs_check) {
            return OM_OK;
        }
        release_all(results, program->results.count);
    }
    return run_checked(runner, runner->checked, inputs, results);
}

static om_status copy_output(const om_term *term, int32_t type, om_tensor **output) {
    OM_TRY(om_tensor_new_typed(&term->shape, om_onnx_type_of(type)->dtype, OM_NCHW, output));
    if ((*output)->dtype != term->known->dtype) {
        return OM_FAIL(OM_ERROR_FORMAT, "it is declared as %s, but is %s",
                       om_onnx_type_of(type)->name, om_onnx_type_of(term->type)->name);
    }
    memcpy((*output)->data, term->known->data, om_tensor_bytes(*output));
    return OM_OK;
}

static om_status finish_on_host(om_onnx_runner *runner, om_evaluation *own,
                                om_tensor *const *results, om_tensor **outputs) {
    const om_onnx_program *program = own->program;
    OM_TRY(om_evaluation_begin(own));
    for (int i = 0; i < program->results.count; i++) {
        own->terms[program->results.at[i]] = om_known_term(runner->types[i], results[i]);
    }
    OM_TRY(om_evaluate_graph(own, &program->graph, OM_AFTERWARDS, OM_AFTERWARDS));
    for (int i = 0; i < program->graph.outputs.count; i++) {
        const om_onnx_port *port = &runner->network->outputs[i];
        OM_TRY(om_blame(
            copy_output(&own->terms[program->graph.outputs.at[i]], port->type, &outputs[i]),
            port->name));
    }
    return OM_OK;
}

static om_status run_in_two_parts(om_onnx_runner *runner, om_tensor *const *inputs,
                                  om_tensor **outputs) {
    const om_onnx_program *program = runner->network->program;
    om_tensor **results = om_alloc((size_t)program->results.count, sizeof(om_tensor *));
    om_evaluation own = {program, NULL, OM_EVALUATE, runner->device.threads};
    om_status status = results ? run_compiled(runner, inputs, results) : OM_ERROR_MEMORY;
    status = status == OM_OK ? finish_on_host(runner, &own, results, outputs) : status;
    om_evaluation_end(&own);
    release_all(results, results ? program->results.count : 0);
    om_free((void *)results);
    return status;
}

om_status om_onnx_run(om_onnx_runner *runner, om_tensor *const *inputs, om_tensor **outputs) {
    const om_onnx_network *network = runner->network;
    const om_onnx_program *program = network->program;
    memset((void *)outputs, 0, (size_t)network->output_count * sizeof(om_tensor *));
    for (int i = 0; i < network->input_count; i++) {
        bool is_setting = program->slots[program->graph.inputs.at[i]].is_setting;
        OM_TRY(om_blame(check_input(&network->inputs[i], is_setting, inputs[i]),
                        network->inputs[i].name));
    }
    om_status status =
        (has_late_nodes(program) ? run_in_two_parts : run_compiled)(runner, inputs, outputs);
    status = status == OM_OK ? check_outputs(network, outputs) : status;
    release_all(outputs, status == OM_OK ? 0 : network->output_count);
    return status;
}
