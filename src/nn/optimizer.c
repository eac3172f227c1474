#include "nn/optimizer.h"

#include "core/memory.h"
#include "core/text.h"
#include "passes/differentiate.h"

#include <ommat/ops.h>

#include <math.h>

struct om_optimizer {
    om_update_rule rule;
    om_module *state;
    om_tensor *rate, *step;
    int count;
    om_trainee trainees[];
};

om_status om_check_hyperparameter(const char *name, double number) {
    return isfinite(number) && number >= 0
               ? OM_OK
               : OM_FAIL(OM_ERROR_ARGUMENT, "the %s must be finite and not negative, but is %g",
                         name, number);
}

/* Takes over name. */
static om_tensor *add_state(om_module *state, char *name, const om_shape *shape, om_dtype dtype) {
    om_tensor *zeros = NULL;
    (void)om_tensor_new_typed(shape, dtype, OM_NCHW, &zeros); /* Adopting NULL fails the tree. */
    return om_module_adopt(state, name, zeros, OM_BUFFER);
}

static om_status enrol(om_optimizer *self, const om_module *module) {
    const om_update_rule *rule = &self->rule;
    om_dtype dtype = module->tree->source.dtype;
    OM_TRY(om_module_create(NULL, &self->state));
    self->rate = add_state(self->state, om_string_copy("rate"), &(om_shape){0}, dtype);
    if (rule->corrects_bias) {
        self->step = add_state(self->state, om_string_copy("step"), &(om_shape){0}, dtype);
    }
    for (int i = 0; i < module->parameter_count && om_module_usable(self->state); i++) {
        const om_parameter *parameter = module->parameters[i];
        if (!parameter->trainable) {
            continue;
        }
        om_trainee *trainee = &self->trainees[self->count++];
        trainee->name = parameter->name;
        trainee->tensor = parameter->tensor;
        trainee->rate_factor = 1;
        bool spared = rule->spare_biases && parameter->kind == OM_BIAS;
        trainee->weight_decay = spared ? 0 : rule->weight_decay;
        for (int m = 0; m < OM_MAX_MOMENTS && rule->moment_names[m]; m++) {
            char *name = om_string_format("%s.%s", parameter->name, rule->moment_names[m]);
            trainee->moments[m] = add_state(self->state, name, &parameter->tensor->shape, dtype);
        }
    }
    return om_module_check(self->state);
}

om_status om_optimizer_new(const om_module *module, double rate, const om_update_rule *rule,
                           om_optimizer **optimizer) {
    OM_TRY(om_module_check(module));
    OM_TRY(om_check_hyperparameter("weight decay", rule->weight_decay));
    size_t count = (size_t)om_module_trainable_count(module);
    if (!count) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "the module has no trainable parameter");
    }
    om_optimizer *self = om_alloc(1, sizeof *self + count * sizeof(om_trainee));
    if (!self) {
        return OM_ERROR_MEMORY;
    }
    self->rule = *rule;
    om_status status = enrol(self, module);
    if (status == OM_OK) {
        status = om_optimizer_set_rate(self, rate);
    }
    if (status == OM_OK) {
        *optimizer = self;
    } else {
        om_optimizer_destroy(self);
    }
    return status;
}

void om_optimizer_destroy(om_optimizer *optimizer) {
    if (optimizer) {
        om_module_destroy(optimizer->state);
        om_free(optimizer);
    }
}

om_status om_optimizer_set_rate(om_optimizer *optimizer, double rate) {
    if (!optimizer) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "the optimizer is NULL");
    }
    OM_TRY(om_check_hyperparameter("learning rate", rate));
    om_set_number(optimizer->rate->data, optimizer->rate->dtype, 0, rate);
    om_tensor_renew(optimizer->rate);
    return OM_OK;
}

void om_optimizer_scale_rate(om_optimizer *optimizer, const char *prefix, double factor) {
    for (int i = 0; i < optimizer->count; i++) {
        if (om_starts_with(optimizer->trainees[i].name, prefix)) {
            optimizer->trainees[i].rate_factor = factor;
        }
    }
}

const om_module *om_optimizer_state(const om_optimizer *optimizer) {
    return optimizer ? optimizer->state : NULL;
}

static bool can_run(om_context *ctx, const om_optimizer *optimizer, const char *subject) {
    if (om_context_usable(ctx) && !optimizer) {
        om_context_fail(ctx, OM_FAIL(OM_ERROR_ARGUMENT, "the optimizer is NULL"), subject);
    }
    return optimizer && om_context_usable(ctx);
}

/* Room for a value for each parameter; NULL if ctx has failed. */
static om_value **new_list(om_context *ctx, const om_optimizer *optimizer, const char *subject) {
    om_value **list = NULL;
    if (can_run(ctx, optimizer, subject) &&
        !(list = om_alloc((size_t)optimizer->count, sizeof(om_value *)))) {
        om_context_fail(ctx, OM_ERROR_MEMORY, subject);
    }
    return list;
}

om_tape *om_optimizer_tape(om_context *ctx, const om_optimizer *optimizer,
                           const om_tape_options *options) {
    om_value **variables = new_list(ctx, optimizer, "om_optimizer_tape");
    if (!variables) {
        return NULL;
    }
    for (int i = 0; i < optimizer->count; i++) {
        variables[i] = om_variable(ctx, optimizer->trainees[i].tensor);
    }
    om_tape *tape = om_tape_open(ctx, optimizer->count, variables, options);
    om_free(variables);
    return tape;
}

/* 1 - beta^step, as 2t / (1 + t) with t = tanh(-step log(beta) / 2). The plain form would lose
 * three of f32's digits to cancellation in the first steps. */
static om_value *bias_correction(om_context *ctx, om_value *step, double beta) {
    if (beta == 0) {
        return om_scalar_like(ctx, step, 1);
    }
    om_composite_open(ctx);
    om_value *t = om_tanh(ctx, om_times(ctx, step, -log(beta) / 2));
    om_value *twice = om_times(ctx, t, 2);
    return om_composite_close(ctx, om_div(ctx, twice, om_add(ctx, t, om_scalar_like(ctx, t, 1))));
}

static om_step_factors begin_step(om_context *ctx, const om_optimizer *self) {
    om_step_factors factors = {.rate = om_variable(ctx, self->rate)};
    if (self->step) {
        om_value *step = om_variable(ctx, self->step);
        step = om_add(ctx, step, om_scalar_like(ctx, step, 1));
        om_assign(ctx, self->step, step);
        for (int m = 0; m < OM_MAX_MOMENTS; m++) {
            factors.corrections[m] = bias_correction(ctx, step, self->rule.betas[m]);
        }
    }
    return factors;
}

static void update(om_context *ctx, const om_update_rule *rule, om_step_factors factors,
                   const om_trainee *trainee, om_value *gradient) {
    om_value *moments[OM_MAX_MOMENTS] = {0};
    om_scope_open(ctx);
    om_composite_open(ctx);
    if (trainee->rate_factor != 1) {
        factors.rate = om_times(ctx, factors.rate, trainee->rate_factor);
    }
    for (int m = 0; m < OM_MAX_MOMENTS && trainee->moments[m]; m++) {
        moments[m] = om_variable(ctx, trainee->moments[m]);
    }
    om_value *parameter = om_variable(ctx, trainee->tensor);
    parameter =
        rule->update(ctx, rule, &factors, trainee->weight_decay, parameter, gradient, moments);
    for (int m = 0; m < OM_MAX_MOMENTS; m++) {
        om_keep(ctx, moments[m]);
    }
    parameter = om_composite_close(ctx, parameter);

    for (int m = 0; m < OM_MAX_MOMENTS && trainee->moments[m]; m++) {
        om_assign(ctx, trainee->moments[m], moments[m]);
    }
    om_assign(ctx, trainee->tensor, parameter);
    om_scope_close(ctx);
}

static om_status check_gradient(const om_context *ctx, const om_tensor *tensor,
                                const om_value *gradient) {
    OM_TRY(om_context_check_value(ctx, gradient));
    return om_check_alike(&(om_value){.shape = tensor->shape, .dtype = tensor->dtype}, gradient);
}

static om_status check_gradients(const om_context *ctx, const om_optimizer *self, int count,
                                 om_value *const *gradients) {
    if (count != self->count || !gradients) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "%d gradients are given for %d parameters",
                       gradients ? count : 0, self->count);
    }
    for (int i = 0; i < count; i++) {
        const om_trainee *trainee = &self->trainees[i];
        OM_TRY(om_blame(check_gradient(ctx, trainee->tensor, gradients[i]), trainee->name));
    }
    return OM_OK;
}

void om_optimizer_update(om_context *ctx, om_optimizer *optimizer, int count,
                         om_value *const *gradients) {
    if (!can_run(ctx, optimizer, "om_optimizer_update") ||
        !om_context_accept(ctx, check_gradients(ctx, optimizer, count, gradients),
                           optimizer->rule.name)) {
        return;
    }
    char outer[OM_NAME_BYTES];
    memcpy(outer, ctx->layer, sizeof outer);
    om_context_name_layer(ctx, optimizer->rule.name);
    om_scope_open(ctx);
    om_step_factors factors = begin_step(ctx, optimizer);
    /* The last layer's gradients are the first to be ready. */
    for (int i = count - 1; i >= 0; i--) {
        om_context_name_layer(ctx, optimizer->trainees[i].name);
        update(ctx, &optimizer->rule, factors, &optimizer->trainees[i], gradients[i]);
    }
    om_scope_close(ctx);
    om_context_name_layer(ctx, outer);
}

static om_status check_tape(const om_context *ctx, const om_optimizer *self, const om_tape *tape) {
    bool ours = om_tape_is_open(ctx, tape) && tape->input_count == self->count;
    for (int i = 0; ours && i < self->count; i++) {
        const om_value *input = tape->entries[i].value;
        ours = (input->variable ? input->variable : input->tensor) == self->trainees[i].tensor ||
               input->producer; /* A traced function may take several steps. */
    }
    return ours ? OM_OK
                : OM_FAIL(OM_ERROR_ARGUMENT,
                          "the tape is not open on this optimizer's parameters: each step needs a "
                          "new one from om_optimizer_tape, in a scope that is still open");
}

void om_optimizer_step(om_context *ctx, om_optimizer *optimizer, om_tape *tape, om_value *loss) {
    om_value **gradients = new_list(ctx, optimizer, "om_optimizer_step");
    if (gradients &&
        om_context_accept(ctx, check_tape(ctx, optimizer, tape), "om_optimizer_step") &&
        om_context_accept(ctx, om_check_loss(ctx, tape, loss), "om_optimizer_step")) {
        om_scope_open(ctx);
        om_grad(ctx, tape, loss, optimizer->count, gradients);
        om_optimizer_update(ctx, optimizer, optimizer->count, gradients);
        om_scope_close(ctx);
    }
    om_free(gradients);
}
