/** Ops defined outside the library. */
#ifndef OMMAT_OPS_CUSTOM_H
#define OMMAT_OPS_CUSTOM_H

#include <ommat/context.h>

/** Fills output from inputs. All are row-major, and last only for the call. It must depend on
 *  nothing but its inputs: a compiled function may call it fewer or more times than it is written.
 *
 *  Any result but OM_OK fails the context, or ends the function's run, in which some assignments
 *  may then have been made. */
typedef om_status om_custom_run_fn(om_tensor *const *inputs, om_tensor *output, void *user);

/** A derivative with respect to inputs[input], written in ops and linear in seed. Returns NULL
 *  where it is zero; om_context_raise reports a failure. */
typedef om_value *om_custom_rule_fn(om_context *ctx, om_value *const *inputs, om_value *output,
                                    int input, om_value *seed, void *user);

/** An op of your own. One rule is enough, since the other is its transpose, unless it applies the
 *  op itself to seed, as a linear op's does. With neither, differentiating through the op is an
 *  error. */
typedef struct om_custom_op {
    size_t size; /**< Set by OM_CUSTOM_OP. */
    const char *name;
    om_custom_run_fn *run;
    om_custom_rule_fn *jvp; /**< From the input's tangent to the output's. */
    om_custom_rule_fn *vjp; /**< From the output's gradient to the input's. */
    void *user;             /**< Must outlive every tape and function that holds the op. */
} om_custom_op;

#define OM_CUSTOM_OP(...) (&(om_custom_op){.size = sizeof(om_custom_op), __VA_ARGS__})

/** Applies op to 1 to 8 inputs. The result has these dimensions, and the first input's type. */
OM_API om_value *om_custom(om_context *ctx, const om_custom_op *op, int input_count,
                           om_value *const *inputs, int rank, const int64_t *dims);

#endif
