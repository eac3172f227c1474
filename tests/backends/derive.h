/* Tracing an op's derivative in its place, so that a comparison meets the steps behind its rules.
 */
#ifndef OM_TESTS_BACKENDS_DERIVE_H
#define OM_TESTS_BACKENDS_DERIVE_H

#include "support/tensors.h"

typedef enum derivative { VALUE, FORWARD, REVERSE, DERIVATIVES } derivative;

/* y, or its derivative along a random seed. The tape is open on x alone. */
static inline om_value *derive(om_context *ctx, dice *d, derivative which, om_tape *tape,
                               om_value *x, om_value *y) {
    if (which == VALUE || !y) {
        return y;
    }
    const om_value *like = which == FORWARD ? x : y;
    om_shape shape;
    assert_ok(om_shape_from(om_value_rank(like), om_value_dims(like), &shape));
    om_value *seed = random_constant(ctx, d, shape, -1, 1);
    om_value *result = NULL;
    (which == FORWARD ? om_jvp : om_vjp)(ctx, tape, 1, 1, &y, &seed, &result);
    return result;
}

#endif
