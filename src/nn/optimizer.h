/* The inside of an optimizer: what all update rules share. */
#ifndef OM_NN_OPTIMIZER_H
#define OM_NN_OPTIMIZER_H

#include "nn/module.h"
#include "ops/elementwise.h"

#include <ommat/optimizer.h>

enum { OM_MAX_MOMENTS = 2 };

/* A parameter, and what is remembered of its gradients. */
typedef struct om_trainee {
    const char *name;
    om_tensor *tensor, *moments[OM_MAX_MOMENTS];
    double weight_decay, rate_factor;
} om_trainee;

/* The scalars that one step's updates share. */
typedef struct om_step_factors {
    om_value *rate;
    om_value *corrections[OM_MAX_MOMENTS];
} om_step_factors;

typedef struct om_update_rule {
    const char *name;
    const char *moment_names[OM_MAX_MOMENTS]; /* NULL past the last. */
    double betas[OM_MAX_MOMENTS];             /* What each moment keeps of its past. */
    double epsilon, weight_decay;
    bool nesterov, spare_biases;
    /* Whether the rule counts steps, and gets 1 - beta^step for each moment. */
    bool corrects_bias;
    /* Returns the parameter's new value, and replaces the moments by theirs. */
    om_value *(*update)(om_context *ctx, const struct om_update_rule *rule,
                        const om_step_factors *factors, double weight_decay, om_value *parameter,
                        om_value *gradient, om_value **moments);
} om_update_rule;

/* Checks the rate and the weight decay; the caller has checked the rest. */
om_status om_optimizer_new(const om_module *module, double rate, const om_update_rule *rule,
                           om_optimizer **optimizer);

/* Multiplies the rate of the parameters whose names start so. Call it before any step is traced. */
void om_optimizer_scale_rate(om_optimizer *optimizer, const char *prefix, double factor);

/* Fails unless number is finite and from 0 up. */
om_status om_check_hyperparameter(const char *name, double number);

#endif
