/* Tapes through the public API: nesting, odd inputs and outputs, and misuse. */
#include "derivatives/programs.h"
#include "support/test.h"

#include <math.h>

static om_value *number(om_context *ctx, const om_value *like, double value) {
    return om_scalar(ctx, om_value_dtype(like), value);
}

/* The derivative of y, for a tape on one value of rank 0. */
static om_value *slope(om_context *ctx, om_tape *tape, om_value *y, bool reverse) {
    om_value *one = number(ctx, y, 1);
    om_value *result = NULL;
    (reverse ? om_vjp : om_jvp)(ctx, tape, 1, 1, &y, &one, &result);
    return result;
}

/* The mode of a program's sweep number index, from the bits of its user data. */
static bool reverses(const void *user, int index) {
    return *(const unsigned *)user >> index & 1;
}

static om_value *x_exp_2x(om_context *ctx, om_value *x) {
    return om_mul(ctx, x, om_exp(ctx, om_add(ctx, x, x)));
}

static void four_derivatives(om_context *ctx, om_value *const *x, om_value **outputs, void *user) {
    om_tape *tapes[4];
    for (int i = 3; i >= 0; i--) {
        tapes[i] = om_tape_open(ctx, 1, x, NULL);
    }
    om_scope_open(ctx);
    om_value *y = om_keep(ctx, x_exp_2x(ctx, *x));
    om_scope_close(ctx);
    for (int i = 0; i < 4; i++) {
        y = outputs[i] = slope(ctx, tapes[i], y, reverses(user, i));
    }
}

static void modes_nest_in_any_order(void **state) {
    (void)state;
    const double x = 0.75;
    const double e = exp(2 * x);
    for (unsigned modes = 0; modes < 16; modes++) {
        ASSERT_GIVES(four_derivatives, &modes, x, (2 * x + 1) * e, (4 * x + 4) * e,
                     (8 * x + 12) * e, (16 * x + 32) * e);
    }
}

static void first_opened_first_used(om_context *ctx, om_value *const *x, om_value **outputs,
                                    void *user) {
    om_tape *first = om_tape_open(ctx, 1, x, NULL);
    om_tape *second = om_tape_open(ctx, 1, x, NULL);
    om_value *y = slope(ctx, first, x_exp_2x(ctx, *x), reverses(user, 0));
    outputs[0] = slope(ctx, second, y, reverses(user, 1));
}

static void tapes_may_overlap(void **state) {
    (void)state;
    for (unsigned modes = 0; modes < 4; modes++) {
        ASSERT_GIVES(first_opened_first_used, &modes, 0.5, 6 * exp(1));
    }
}

/* d/dx (x * d/dy (x + y)) is 1, and d/dx (x * d/dy (x * y * y)) at y = x is 6 x^2. Mixing up the
 * two perturbations gives 2 and 9 x^2. */
static void derivative_inside_a_derivative(om_context *ctx, om_value *const *x, om_value **outputs,
                                           void *user) {
    for (int i = 0; i < 2; i++) {
        om_tape *outer = om_tape_open(ctx, 1, x, NULL);
        om_value *y = om_add(ctx, *x, number(ctx, *x, 0));
        om_tape *inner = om_tape_open(ctx, 1, &y, NULL);
        om_value *z = i == 0 ? om_add(ctx, *x, y) : om_mul(ctx, om_mul(ctx, *x, y), y);
        om_value *by_y = slope(ctx, inner, z, reverses(user, 0));
        outputs[i] = slope(ctx, outer, om_mul(ctx, *x, by_y), reverses(user, 1));
    }
}

static void perturbations_are_not_confused(void **state) {
    (void)state;
    for (unsigned modes = 0; modes < 4; modes++) {
        ASSERT_GIVES(derivative_inside_a_derivative, &modes, 3, 1, 54);
    }
}

static void odd_gradients(om_context *ctx, om_value *const *x, om_value **outputs, void *user) {
    (void)user;
    om_value *earlier = om_mul(ctx, *x, *x);
    om_value *inputs[] = {*x, number(ctx, *x, 5), earlier};
    om_tape *tape = om_tape_open(ctx, 3, inputs, NULL);
    om_value *y = om_mul(ctx, earlier, om_stop_gradient(ctx, *x));
    om_log(ctx, om_sub(ctx, inputs[1], inputs[1])); /* Unused, and of infinite slope. */
    om_value *results[] = {*x, y, *x, number(ctx, *x, 7)};
    om_value *cotangents[] = {number(ctx, *x, 10), *x, number(ctx, *x, 100), *x};
    om_vjp(ctx, tape, 3, 4, results, cotangents, outputs);
}

static void odd_tangents(om_context *ctx, om_value *const *x, om_value **outputs, void *user) {
    (void)user;
    om_value *inputs[] = {*x, number(ctx, *x, 0)};
    om_tape *tape = om_tape_open(ctx, 2, inputs, NULL);
    om_value *y = om_add(ctx, om_mul(ctx, *x, *x), om_sqrt(ctx, inputs[1]));
    om_value *results[] = {*x, y, y, inputs[1], number(ctx, *x, 7)};
    om_jvp(ctx, tape, 2, 5, results, (om_value *[]){number(ctx, *x, 10), NULL}, outputs);
}

/* Inputs may be unused, or made of each other; outputs may be inputs, constants, or repeated. */
static void inputs_and_outputs_may_be_anything(void **state) {
    (void)state;
    ASSERT_GIVES(odd_gradients, NULL, 3, 110, 0, 9);
    ASSERT_GIVES(odd_tangents, NULL, 3, 10, 60, 60, 0, 0);
}

static void through_an_empty_value(om_context *ctx, om_value *const *x, om_value **outputs,
                                   void *user) {
    om_tape *tape = om_tape_open(ctx, 1, x, NULL);
    om_value *none = om_exp(ctx, om_broadcast(ctx, *x, 2, (int64_t[]){3, 0}));
    outputs[0] = slope(ctx, tape, om_add(ctx, om_sum(ctx, none, NULL), *x), reverses(user, 0));
}

static void empty_values_add_nothing(void **state) {
    (void)state;
    for (unsigned modes = 0; modes < 2; modes++) {
        ASSERT_GIVES(through_an_empty_value, &modes, 3, 1);
    }
}

/* a^2 b^3 + c, of rank 1. The fourth input is unused. */
static om_value *polynomial(om_context *ctx, om_value *const *in, void *user) {
    ++*(int *)user;
    om_value *ab = om_mul(ctx, in[0], in[1]);
    om_value *y = om_add(ctx, om_mul(ctx, om_mul(ctx, ab, ab), in[1]), in[2]);
    return om_reshape(ctx, y, 1, (int64_t[]){1});
}

static void hessian_product(om_context *ctx, om_value *const *x, om_value **outputs, void *user) {
    om_value *inputs[] = {*x, number(ctx, *x, 2), number(ctx, *x, 5), number(ctx, *x, 6)};
    om_value *vectors[] = {number(ctx, *x, 1), number(ctx, *x, 10), *x, *x};
    int calls = 0;
    outputs[4] = om_hvp(ctx, polynomial, &calls, 4, inputs, vectors, outputs, user);
    assert_int_equal(calls, 1);
}

static void every_form_of_hvp_gives_the_product(void **state) {
    (void)state;
    const double a = 3;
    const double b = 2;
    for (int i = 0; i < 6; i++) {
        ASSERT_GIVES(hessian_product, OM_HVP(.form = (om_hvp_form)(i / 2), .recompute = i % 2), a,
                     2 * b * b * b + 60 * a * b * b, 6 * a * b * b + 60 * a * a * b, 0, 0,
                     a * a * b * b * b + 5);
    }
}

static void leave_tapes_open(om_context *ctx, om_value *const *x, om_value **outputs, void *user) {
    (void)user;
    for (int i = 0; i < 20; i++) { /* Each ends with its scope, and frees its slot. */
        om_scope_open(ctx);
        om_tape_open(ctx, 1, x, NULL);
        x_exp_2x(ctx, *x);
        om_scope_close(ctx);
    }
    om_tape_open(ctx, 1, x, NULL);
    om_tape_open(ctx, 0, NULL, NULL);
    om_tape *tape = om_tape_open(ctx, 1, x, NULL);
    om_grad(ctx, tape, om_mul(ctx, *x, *x), 1, outputs);
}

static void tapes_may_be_left_open(void **state) {
    (void)state;
    ASSERT_GIVES(leave_tapes_open, NULL, 3, 6);
}

typedef enum mistake {
    USED_TWICE,
    USED_AFTER_ITS_SCOPE,
    NO_TAPE,
    ANOTHER_CONTEXTS_TAPE,
    ANOTHER_CONTEXTS_INPUT,
    REPEATED_INPUT,
    INTEGER_INPUT,
    NULL_INPUT,
    NINE_TAPES,
    LOSS_OF_MANY_ELEMENTS,
    NO_GRADIENTS,
    ANOTHER_COUNT,
    OPENED_TOO_LATE,
    UNKNOWN_RECOMPUTATION,
    KEPT_AFTER_A_FAILURE,
    COTANGENT_OF_ANOTHER_SHAPE,
    TANGENT_OF_ANOTHER_SHAPE,
    TANGENT_OF_ANOTHER_TYPE,
    VECTOR_OF_ANOTHER_SHAPE,
    UNKNOWN_FORM,
    MISTAKES,
} mistake;

static void make_mistake(om_context *ctx, om_value *const *x, om_value **outputs, void *user) {
    (void)outputs;
    om_context *other = NULL;
    assert_ok(om_context_create(NULL, &other));
    om_value *foreign = om_scalar(other, OM_F32, 1);
    om_value *integer = om_scalar(ctx, OM_I64, 1);
    om_tape *tape = om_tape_open(ctx, 1, x, NULL);
    om_value *pair = om_broadcast(ctx, *x, 1, (int64_t[]){2});
    om_value *triple = om_broadcast(ctx, *x, 1, (int64_t[]){3});
    om_value *result = NULL;
    switch (*(const mistake *)user) {
    case USED_TWICE:
        om_grad(ctx, tape, *x, 1, (om_value *[]){NULL});
        om_grad(ctx, tape, *x, 1, &result);
        break;
    case USED_AFTER_ITS_SCOPE:
        om_scope_open(ctx);
        tape = om_tape_open(ctx, 1, x, NULL);
        om_scope_close(ctx);
        om_grad(ctx, tape, *x, 1, &result);
        break;
    case NO_TAPE:
        result = *x;
        om_jvp(ctx, NULL, 1, 1, x, x, &result);
        break;
    case ANOTHER_CONTEXTS_TAPE:
        om_grad(ctx, om_tape_open(other, 1, &foreign, NULL), *x, 1, &result);
        break;
    case ANOTHER_CONTEXTS_INPUT:
        assert_null(om_tape_open(ctx, 1, &foreign, NULL));
        break;
    case REPEATED_INPUT:
        assert_null(om_tape_open(ctx, 3, (om_value *[]){*x, pair, *x}, NULL));
        break;
    case INTEGER_INPUT:
        assert_null(om_tape_open(ctx, 1, &integer, NULL));
        break;
    case NULL_INPUT:
        assert_null(om_tape_open(ctx, 1, &result, NULL));
        break;
    case NINE_TAPES:
        for (int open = 1; open < 8; open++) {
            assert_non_null(om_tape_open(ctx, 1, x, NULL));
        }
        assert_null(om_tape_open(ctx, 1, x, NULL));
        break;
    case LOSS_OF_MANY_ELEMENTS:
        result = *x;
        om_grad(ctx, tape, pair, 1, &result);
        break;
    case OPENED_TOO_LATE:
        result = om_neg(ctx, *x);
        om_grad(ctx, om_tape_open(ctx, 1, x, NULL), result, 1, &result);
        break;
    case ANOTHER_COUNT:
        result = *x;
        om_grad(ctx, om_tape_open(ctx, 2, (om_value *[]){*x, pair}, NULL), *x, 1, &result);
        break;
    case UNKNOWN_RECOMPUTATION:
        assert_null(om_tape_open(ctx, 1, x, OM_TAPE(.recompute = 2)));
        break;
    case KEPT_AFTER_A_FAILURE:
        om_scope_open(ctx);
        pair = om_neg(ctx, pair);
        om_add(ctx, pair, triple);
        om_keep(ctx, pair);
        om_scope_close(ctx);
        assert_int_equal(om_value_dims(pair)[0], 2);
        break;
    case NO_GRADIENTS:
        om_grad(ctx, tape, *x, 1, NULL);
        break;
    case COTANGENT_OF_ANOTHER_SHAPE:
        om_vjp(ctx, tape, 1, 1, &pair, &triple, &result);
        break;
    case TANGENT_OF_ANOTHER_SHAPE:
        om_jvp(ctx, tape, 1, 1, &pair, &triple, &result);
        break;
    case TANGENT_OF_ANOTHER_TYPE:
        om_jvp(ctx, tape, 1, 1, &pair, &integer, &result);
        break;
    case VECTOR_OF_ANOTHER_SHAPE:
        assert_null(om_hvp(ctx, polynomial, NULL, 1, &pair, &triple, &result, NULL));
        break;
    default:
        assert_null(om_hvp(ctx, polynomial, NULL, 1, x, x, &result, OM_HVP(.form = 3)));
    }
    assert_null(result);
    assert_ok(om_context_status(other));
    om_context_destroy(other);
}

static void misuse_is_explained(void **state) {
    (void)state;
    static const char *const words[MISTAKES] = {
        [USED_TWICE] = "om_grad: the tape is not open",
        [USED_AFTER_ITS_SCOPE] = "om_grad: the tape is not open",
        [NO_TAPE] = "om_jvp: the tape is not open",
        [ANOTHER_CONTEXTS_TAPE] = "om_grad: the tape is not open",
        [ANOTHER_CONTEXTS_INPUT] = "another context",
        [REPEATED_INPUT] = "inputs 0 and 2 are the same",
        [INTEGER_INPUT] = "not floating-point",
        [NULL_INPUT] = "NULL",
        [NINE_TAPES] = "8 tapes",
        [LOSS_OF_MANY_ELEMENTS] = "[2], not one",
        [NO_GRADIENTS] = "NULL",
        [OPENED_TOO_LATE] = "the loss depends on none",
        [ANOTHER_COUNT] = "has 2 inputs, not 1",
        [UNKNOWN_RECOMPUTATION] = "an option is set",
        [KEPT_AFTER_A_FAILURE] = "add: ",
        [COTANGENT_OF_ANOTHER_SHAPE] = "[3] differ in shape",
        [TANGENT_OF_ANOTHER_SHAPE] = "[3] differ in shape",
        [TANGENT_OF_ANOTHER_TYPE] = "differ in type",
        [VECTOR_OF_ANOTHER_SHAPE] = "[3] differ in shape",
        [UNKNOWN_FORM] = "unknown form 3",
    };
    for (mistake m = USED_TWICE; m < MISTAKES; m++) {
        assert_refused(make_mistake, &m,
                       m == NINE_TAPES              ? OM_ERROR_LIMIT
                       : m == UNKNOWN_RECOMPUTATION ? OM_ERROR_UNSUPPORTED
                                                    : OM_ERROR_ARGUMENT,
                       words[m]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(modes_nest_in_any_order),
        cmocka_unit_test(tapes_may_overlap),
        cmocka_unit_test(perturbations_are_not_confused),
        cmocka_unit_test(inputs_and_outputs_may_be_anything),
        cmocka_unit_test(empty_values_add_nothing),
        cmocka_unit_test(every_form_of_hvp_gives_the_product),
        cmocka_unit_test(tapes_may_be_left_open),
        cmocka_unit_test(misuse_is_explained),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
