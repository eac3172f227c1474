/* Running a model. */
#include "graph/context.h"
#include "tasks/model.h"

/* Stored layers need not give as many logits at every size, and all who read them count on it. */
static om_status check_logits(const om_classifier *classifier, const om_value *images,
                              const om_value *logits) {
    om_shape wanted = OM_SHAPE(images->shape.dims[OM_N], classifier->classes);
    return om_shape_equal(&logits->shape, &wanted)
               ? OM_OK
               : OM_FAIL(OM_ERROR_ARGUMENT, "the images %s give the logits %s, not %s",
                         om_shape_format(&images->shape).text, om_shape_format(&logits->shape).text,
                         om_shape_format(&wanted).text);
}

om_value *om_model_forward(om_context *ctx, const om_model *model, om_value *images) {
    if (!om_context_usable(ctx) ||
        !om_context_accept(ctx, om_model_check_classifier(model), "om_model_forward") || !model) {
        return NULL;
    }
    const om_classifier *classifier = &model->classifier;
    om_value *logits = classifier->net ? om_forward(ctx, classifier->net, images, OM_EVALUATE)
                       : model->imported
                           ? om_imported_logits(ctx, model->imported, images, OM_EVALUATE)
                           : om_qnet_forward(ctx, &classifier->int8, images, NULL);
    return logits && images &&
                   om_context_accept(ctx, check_logits(classifier, images, logits),
                                     classifier->facts.name)
               ? logits
               : NULL;
}

static om_status check_counts(const om_model *model, int input_count, int output_count) {
    const om_model_info *info = &model->info;
    return input_count == info->input_count && output_count == info->output_count
               ? OM_OK
               : OM_FAIL(OM_ERROR_ARGUMENT, "its inputs and outputs are %d and %d, not %d and %d",
                         info->input_count, info->output_count, input_count, output_count);
}

void om_model_apply(om_context *ctx, const om_model *model, int input_count,
                    om_value *const *inputs, int output_count, om_value **outputs) {
    for (int i = 0; outputs && i < output_count; i++) {
        outputs[i] = NULL;
    }
    if (!model || (!inputs && input_count) || !outputs) {
        om_context_raise(ctx, OM_ERROR_ARGUMENT, "om_model_apply: an argument is NULL");
        return;
    }
    if (!om_context_usable(ctx) ||
        !om_context_accept(ctx, check_counts(model, input_count, output_count),
                           om_model_name(model))) {
        return;
    }
    if (model->imported) {
        om_imported_apply(ctx, model->imported, inputs, outputs);
    } else {
        outputs[0] = om_model_forward(ctx, model, inputs ? inputs[0] : NULL);
    }
}

void om_model_trace_logits(om_context *ctx, om_value *const *inputs, om_value **outputs,
                           void *model) {
    outputs[0] = om_model_forward(ctx, model, inputs[0]);
}

void om_model_trace_as_stored(om_context *ctx, om_value *const *inputs, om_value **outputs,
                              void *model) {
    om_model_apply(ctx, model, 1, inputs, 1, outputs);
}

om_function *om_model_compiled_part(om_model *model) {
    if (!model || !model->imported) {
        return model ? model->function : NULL;
    }
    return model->as_stored ? model->as_stored : om_imported_function(model->imported);
}

om_function *om_model_function(om_model *model) {
    if (model && model->info.needs_contents) {
        om_set_error("%s: its shapes depend on its inputs' contents, so only om_model_run runs it",
                     om_model_name(model));
        return NULL;
    }
    return om_model_compiled_part(model);
}

/* A built-in model's sizes are only its usual ones. */
static om_status check_input(const om_model *model, const om_port_info *port,
                             const om_tensor *tensor) {
    if (!tensor) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "the input %.200s is NULL", port->name);
    }
    om_shape wanted = port->rank < 0 ? tensor->shape : (om_shape){.rank = port->rank};
    bool fits = tensor->dtype == port->dtype && tensor->shape.rank == wanted.rank;
    for (int axis = 0; axis < port->rank; axis++) {
        int64_t size = wanted.dims[axis] = model->imported || axis == OM_C ? port->dims[axis] : -1;
        fits = fits && (size < 0 || size == tensor->shape.dims[axis]);
    }
    return fits ? OM_OK
                : OM_FAIL(OM_ERROR_ARGUMENT, "the input %.200s must be %s %s, not %s %s",
                          port->name, om_dtype_name(port->dtype), om_shape_format(&wanted).text,
                          om_dtype_name(tensor->dtype), om_shape_format(&tensor->shape).text);
}

static om_status run(om_model *model, om_tensor *const *inputs, om_tensor **outputs) {
    for (int32_t i = 0; i < model->info.input_count; i++) {
        OM_TRY(check_input(model, om_model_input(model, i), inputs ? inputs[i] : NULL));
    }
    return model->info.classes ? om_function_run(om_model_function(model), inputs, outputs)
                               : om_imported_run(model->imported, inputs, outputs);
}

om_status om_model_run(om_model *model, int input_count, om_tensor *const *inputs, int output_count,
                       om_tensor **outputs) {
    if (!model || !outputs) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "om_model_run: the model or the outputs are NULL");
    }
    for (int i = 0; i < output_count; i++) {
        outputs[i] = NULL;
    }
    OM_TRY(om_blame(check_counts(model, input_count, output_count), om_model_name(model)));
    return om_blame(run(model, inputs, outputs), om_model_name(model));
}
