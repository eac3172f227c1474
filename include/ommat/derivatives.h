/** Derivatives, in an eager context or while tracing.
 *
 *  A tape records the ops that depend on its inputs, and om_grad, om_vjp or om_jvp then uses it up.
 *  Derivatives are computed by ops, which any other open tape records in turn: so they nest.
 *  Like ops, these functions leave their error in ctx; their results are then NULL. */
#ifndef OMMAT_DERIVATIVES_H
#define OMMAT_DERIVATIVES_H

#include <ommat/context.h>

/** A recording for one derivative. Its context owns it. */
typedef struct om_tape om_tape;

typedef struct om_tape_options {
    size_t size; /**< Set by OM_TAPE. */
    /** 1: a compiled function keeps few of the activations made while the tape is open, and runs
     * the layers between them again. An eager context ignores it. */
    int32_t recompute;
    int32_t reserved; /**< Zero. */
} om_tape_options;

#define OM_TAPE(...) (&(om_tape_options){.size = sizeof(om_tape_options), __VA_ARGS__})

/** Starts recording what depends on count distinct floating-point values. The tape ends with the
 *  innermost scope, if it is not used before. At most 8 are open at once. */
OM_API om_tape *om_tape_open(om_context *ctx, int count, om_value *const *inputs,
                             const om_tape_options *options);

/** Reverse mode: gradients[i] is that of loss, which has one element, for the tape's input i. A
 *  loss that depends on no input is an error. Here and below, input_count is the tape's, and the
 *  tape is gone afterwards. */
OM_API void om_grad(om_context *ctx, om_tape *tape, om_value *loss, int input_count,
                    om_value **gradients);

/** The same for the sum over j of the inner product of outputs[j] and cotangents[j]. */
OM_API void om_vjp(om_context *ctx, om_tape *tape, int input_count, int output_count,
                   om_value *const *outputs, om_value *const *cotangents, om_value **gradients);

/** Forward mode: results[j] is the derivative of outputs[j] as each input i moves along
 *  tangents[i]. A NULL tangent means zero. */
OM_API void om_jvp(om_context *ctx, om_tape *tape, int input_count, int output_count,
                   om_value *const *outputs, om_value *const *tangents, om_value **results);

/** A loss, written in ops. Returns a value of one element. */
typedef om_value *om_loss_fn(om_context *ctx, om_value *const *inputs, void *user);

/** How the two derivatives nest. All give the same product, but for rounding. */
typedef enum om_hvp_form {
    OM_FORWARD_OVER_REVERSE = 0,
    OM_REVERSE_OVER_REVERSE = 1,
    OM_REVERSE_OVER_FORWARD = 2,
} om_hvp_form;

typedef struct om_hvp_options {
    size_t size; /**< Set by OM_HVP. */
    om_hvp_form form;
    int32_t recompute; /**< As in om_tape_options. */
} om_hvp_options;

#define OM_HVP(...) (&(om_hvp_options){.size = sizeof(om_hvp_options), __VA_ARGS__})

/** Multiplies the Hessian of loss at inputs by vectors, giving a product for each input. Calls
 *  loss once, and returns its value. */
OM_API om_value *om_hvp(om_context *ctx, om_loss_fn *loss, void *user, int count,
                        om_value *const *inputs, om_value *const *vectors, om_value **products,
                        const om_hvp_options *options);

#endif
