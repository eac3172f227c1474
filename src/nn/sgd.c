/* Stochastic gradient descent, with momentum. */
#include "core/options.h"
#include "nn/optimizer.h"

#include <ommat/ops.h>

OM_ENDS_WITH(om_sgd_options, spare_biases);

static om_value *update(om_context *ctx, const om_update_rule *rule, const om_step_factors *factors,
                        double weight_decay, om_value *parameter, om_value *gradient,
                        om_value **moments) {
    double momentum = rule->betas[0];
    om_value *direction = gradient;
    if (weight_decay > 0) {
        direction = om_add(ctx, direction, om_times(ctx, parameter, weight_decay));
    }
    if (momentum > 0) {
        moments[0] = om_add(ctx, om_times(ctx, moments[0], momentum), direction);
        direction = rule->nesterov ? om_add(ctx, direction, om_times(ctx, moments[0], momentum))
                                   : moments[0];
    }
    return om_sub(ctx, parameter, om_mul(ctx, direction, factors->rate));
}

om_status om_sgd_create(const om_module *module, double rate, const om_sgd_options *options,
                        om_optimizer **optimizer) {
    if (!optimizer) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "om_sgd_create: optimizer is NULL");
    }
    *optimizer = NULL;
    om_sgd_options read;
    OM_TRY(om_options_read(&read, sizeof read, options));
    OM_TRY(om_check_hyperparameter("momentum", read.momentum));
    if (read.nesterov && read.momentum == 0) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "Nesterov's form needs momentum");
    }
    om_update_rule rule = {
        .name = "sgd",
        .moment_names = {read.momentum > 0 ? "momentum_buffer" : NULL},
        .betas = {read.momentum},
        .weight_decay = read.weight_decay,
        .nesterov = read.nesterov,
        .spare_biases = read.spare_biases,
        .update = update,
    };
    return om_optimizer_new(module, rate, &rule, optimizer);
}
