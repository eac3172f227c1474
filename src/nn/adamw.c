/* Adam with decoupled weight decay (Loshchilov and Hutter, 2019). */
#include "core/options.h"
#include "graph/context.h"
#include "nn/optimizer.h"

#include <ommat/ops.h>

OM_ENDS_WITH(om_adamw_options, reserved);

enum { MEAN, SQUARE };

static om_value *moving_average(om_context *ctx, om_value *average, om_value *x, double beta) {
    om_value *kept = om_times(ctx, average, beta);
    return om_add(ctx, kept, om_times(ctx, x, 1 - beta));
}

static om_value *update(om_context *ctx, const om_update_rule *rule, const om_step_factors *factors,
                        double weight_decay, om_value *parameter, om_value *gradient,
                        om_value **moments) {
    moments[MEAN] = moving_average(ctx, moments[MEAN], gradient, rule->betas[MEAN]);
    moments[SQUARE] =
        moving_average(ctx, moments[SQUARE], om_mul(ctx, gradient, gradient), rule->betas[SQUARE]);
    om_value *mean = om_div(ctx, moments[MEAN], factors->corrections[MEAN]);
    om_value *size = om_sqrt(ctx, om_div(ctx, moments[SQUARE], factors->corrections[SQUARE]));
    om_value *direction =
        om_div(ctx, mean, om_add(ctx, size, om_scalar_like(ctx, size, rule->epsilon)));
    if (weight_decay > 0) {
        direction = om_add(ctx, direction, om_times(ctx, parameter, weight_decay));
    }
    return om_sub(ctx, parameter, om_mul(ctx, direction, factors->rate));
}

om_status om_adamw_create(const om_module *module, double rate, const om_adamw_options *options,
                          om_optimizer **optimizer) {
    if (!optimizer) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "om_adamw_create: optimizer is NULL");
    }
    *optimizer = NULL;
    om_adamw_options read;
    OM_TRY(om_options_read(&read, sizeof read, options));
    OM_TRY(om_options_check_reserved(read.reserved));
    OM_TRY(om_check_hyperparameter("epsilon", read.epsilon));
    om_update_rule rule = {
        .name = "adamw",
        .moment_names = {"exp_avg", "exp_avg_sq"},
        .betas = {read.betas ? read.betas[MEAN] : 0.9, read.betas ? read.betas[SQUARE] : 0.999},
        .epsilon = read.epsilon > 0 ? read.epsilon : 1e-8,
        .weight_decay = read.weight_decay,
        .spare_biases = read.spare_biases,
        .corrects_bias = true,
        .update = update,
    };
    for (int m = MEAN; m <= SQUARE; m++) {
        if (!(rule.betas[m] >= 0 && rule.betas[m] < 1)) {
            return OM_FAIL(OM_ERROR_ARGUMENT, "a beta must be from 0 to below 1, but is %g",
                           rule.betas[m]);
        }
    }
    return om_optimizer_new(module, rate, &rule, optimizer);
}
