/** C functions of ops, traced into graphs and compiled. */
#ifndef OMMAT_FUNCTION_H
#define OMMAT_FUNCTION_H

#include <ommat/context.h>

/** A function of ops, with its compiled plans. */
typedef struct om_function om_function;

/** Computes outputs from inputs with ops on ctx. Called once for each new set of input shapes.
 *  ctx and its values die when it returns, and it must not run its own function. */
typedef void om_trace_fn(om_context *ctx, om_value *const *inputs, om_value **outputs, void *user);

/** Wraps trace, which has at most 4,096 inputs and 4,096 outputs. user must outlive it. */
OM_API om_status om_function_create(om_trace_fn *trace, void *user, int input_count,
                                    int output_count, const om_device_options *options,
                                    om_function **function);

/** Frees a function and its plans. NULL is allowed. */
OM_API void om_function_destroy(om_function *function);

/** Runs the function, compiling it first if the shapes, types or layouts are new. Any number of
 *  threads may do so at once, unless it assigns to a tensor.
 *
 *  An outputs[i] that is NULL receives a new row-major tensor, which the caller releases.
 *  Any other is written in its own layout; it must have the right shape and overlap no input. */
OM_API om_status om_function_run(om_function *function, om_tensor *const *inputs,
                                 om_tensor **outputs);

/** Whether a step computes, or only converts. */
typedef enum om_step_kind {
    OM_STEP_COMPUTE = 0,
    OM_STEP_QUANTIZATION = 1, /**< Quantize or dequantize. */
    OM_STEP_LAYOUT = 2,       /**< The same values in another order. */
} om_step_kind;

/** One step of a profiled run, or on a GPU one shader. The library owns it, and later releases may
 *  add fields. */
typedef struct om_step_profile {
    const char *layer;  /**< Its name in the model, or else its op's. */
    const char *op;     /**< With what was fused into it: "conv2d+add+relu". */
    const char *kernel; /**< The algorithm and microkernel that ran. */
    const char *shape;  /**< Of its output: "[1, 64, 56, 56]". */
    double flops;       /**< Twice the multiply-adds of the op's definition. */
    double start_ms;    /**< Since the run began. */
    double ms;
    om_step_kind kind;
} om_step_profile;

/** Hears of one step, which lasts only for the call. */
typedef void om_profile_fn(const om_step_profile *step, void *user);

/** Runs the function once, and then reports each step in order. A GPU times each shader by its own
 *  clock, with none beside another; copies to it and from it are no steps. A first run is slower
 *  than later ones. */
OM_API om_status om_function_profile(om_function *function, om_tensor *const *inputs,
                                     om_profile_fn *report, void *user);

/** The kinds of step that a filter counts. */
typedef enum om_counted_steps {
    OM_COUNT_COMPUTE = 0,      /**< Leaves out quantization and layout. */
    OM_COUNT_QUANTIZATION = 1, /**< Leaves out layout alone. */
    OM_COUNT_ALL = 2,
} om_counted_steps;

/** Which steps count toward one case's time. */
typedef struct om_step_filter {
    size_t size; /**< Set by OM_STEP_FILTER. */
    /** Globs, ending with NULL. A step whose layer, op or kernel matches one is left out too. */
    const char *const *exclude;
    om_counted_steps count;
    int32_t reserved; /**< Zero. */
} om_step_filter;

#define OM_STEP_FILTER(...) (&(om_step_filter){.size = sizeof(om_step_filter), __VA_ARGS__})

/** Sets *counts to whether filter counts step. A filter of NULL means all defaults. */
OM_API om_status om_step_counts(const om_step_profile *step, const om_step_filter *filter,
                                bool *counts);

#endif
