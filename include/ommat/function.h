/** C functions of ops, traced into graphs and compiled. */
#ifndef OMMAT_FUNCTION_H
#define OMMAT_FUNCTION_H

#include <ommat/context.h>

typedef struct om_function om_function;

/** Computes outputs from inputs with ops on ctx. Called once for each new set of input shapes.
 *  ctx and its values die when it returns, and it must not run its own function. */
typedef void om_trace_fn(om_context *ctx, om_value *const *inputs, om_value **outputs, void *user);

/** Wraps trace, which has at most 4,096 inputs and 4,096 outputs. user must outlive it. */
OM_API om_status om_function_create(om_trace_fn *trace, void *user, int input_count,
                                    int output_count, const om_device_options *options,
                                    om_function **function);

/** NULL is allowed. */
OM_API void om_function_destroy(om_function *function);

/** Runs the function, compiling it first if the shapes, types or layouts are new. Any number of
 *  threads may do so at once, unless it assigns to a tensor.
 *
 *  An outputs[i] that is NULL receives a new row-major tensor, which the caller releases.
 *  Any other is written in its own layout; it must have the right shape and overlap no input. */
OM_API om_status om_function_run(om_function *function, om_tensor *const *inputs,
                                 om_tensor **outputs);

/** One step of a profiled run. The library owns it, and later releases may add fields. */
typedef struct om_step_profile {
    const char *layer;  /**< Its name in the model, or else its op's. */
    const char *op;     /**< With what was fused into it: "conv2d+add+relu". */
    const char *kernel; /**< The algorithm and microkernel that ran. */
    const char *shape;  /**< Of its output: "[1, 64, 56, 56]". */
    double flops;       /**< Twice the multiply-adds of the op's definition. */
    double start_ms;    /**< Since the run began. */
    double ms;
} om_step_profile;

typedef void om_profile_fn(const om_step_profile *step, void *user);

/** Runs the function once, and then reports each step in order. */
OM_API om_status om_function_profile(om_function *function, om_tensor *const *inputs,
                                     om_profile_fn *report, void *user);

#endif
