/** Optimizers, with PyTorch's update rules. They are made of ops, so a training step is one C
 *  function that runs eagerly, or is traced into one graph.
 *
 *  An optimizer trains those of a module's parameters that are trainable when it is made. The
 *  module must outlive it. */
#ifndef OMMAT_OPTIMIZER_H
#define OMMAT_OPTIMIZER_H

#include <ommat/module.h>

/** An update rule, with its learning rate and its state. */
typedef struct om_optimizer om_optimizer;

typedef struct om_sgd_options {
    size_t size; /**< Set by OM_SGD. */
    double momentum;
    double weight_decay;
    int32_t nesterov;     /**< Non-zero: Nesterov's form, which needs momentum. */
    int32_t spare_biases; /**< Non-zero: no weight decay for biases and norms. */
} om_sgd_options;

#define OM_SGD(...) (&(om_sgd_options){.size = sizeof(om_sgd_options), __VA_ARGS__})

/** Makes stochastic gradient descent, with rate as its learning rate. */
OM_API om_status om_sgd_create(const om_module *module, double rate, const om_sgd_options *options,
                               om_optimizer **optimizer);

typedef struct om_adamw_options {
    size_t size;          /**< Set by OM_ADAMW. */
    const double *betas;  /**< Two, from 0 to below 1. NULL means 0.9 and 0.999. */
    double epsilon;       /**< 0 means 1e-8. */
    double weight_decay;  /**< 0 means none, where PyTorch's default is 0.01. */
    int32_t spare_biases; /**< Non-zero: no weight decay for biases and norms. */
    int32_t reserved;     /**< Zero. */
} om_adamw_options;

#define OM_ADAMW(...) (&(om_adamw_options){.size = sizeof(om_adamw_options), __VA_ARGS__})

/** Makes Adam with decoupled weight decay, with rate as its learning rate. */
OM_API om_status om_adamw_create(const om_module *module, double rate,
                                 const om_adamw_options *options, om_optimizer **optimizer);

/** Frees an optimizer, and leaves its module. NULL is allowed. */
OM_API void om_optimizer_destroy(om_optimizer *optimizer);

/** Sets the learning rate, between steps. Nothing is compiled again. */
OM_API om_status om_optimizer_set_rate(om_optimizer *optimizer, double rate);

/** Opens a tape on the optimizer's parameters. Call it before the forward pass. */
OM_API om_tape *om_optimizer_tape(om_context *ctx, const om_optimizer *optimizer,
                                  const om_tape_options *options);

/** Uses that tape up for the gradients of loss, and updates the parameters by them. */
OM_API void om_optimizer_step(om_context *ctx, om_optimizer *optimizer, om_tape *tape,
                              om_value *loss);

/** The update alone, by count gradients in the parameters' order: for clipping, say. */
OM_API void om_optimizer_update(om_context *ctx, om_optimizer *optimizer, int count,
                                om_value *const *gradients);

/** All that the optimizer remembers, as buffers: "rate"; for SGD with momentum, each parameter's
 *  "NAME.momentum_buffer"; for AdamW, "step", "NAME.exp_avg" and "NAME.exp_avg_sq". */
OM_API const om_module *om_optimizer_state(const om_optimizer *optimizer);

#endif
