/* Each elementwise microkernel against its op's scalar formula, at every instruction set. */
#include "backends/compare.h"
#include "backends/reference/formulas.h"
#include "core/arithmetic.h"

#include <float.h>
#include <stdlib.h>

#ifdef TEST_UNDER_EMULATOR
enum { SWEEP = 1 << 12 };
#else
enum { SWEEP = 1 << 17 };
#endif

static const float specials[] = {0,        -0.0F,     1,         -1,       0.5F,      -0.99999994F,
                                 4,        88.72283F, 88.72284F, -87.3F,   -104,      FLT_MIN,
                                 -FLT_MIN, FLT_MAX,   -FLT_MAX,  INFINITY, -INFINITY, NAN};

static double mul_add(const double *x) {
    return x[0] * x[1] + x[2];
}

static const om_op *op_of(int element) {
    static const om_op fused = {OM_ELEMENTWISE("mul_add", 3, OM_ELEMENT_MUL_ADD, mul_add)};
    for (int i = 0; om_formula_at(i); i++) {
        if (om_formula_at(i)->op->element == element) {
            return om_formula_at(i)->op;
        }
    }
    assert_int_equal(element, fused.element);
    return &fused;
}

static double ulp_of(double x) {
    return ldexp(FLT_EPSILON, ilogb(fmax(fabs(x), FLT_MIN)));
}

/* Where a sum follows a product, the product's rounding counts too. */
static double allowed_error(const om_op *op, const double *x, double want) {
    switch (op->element) {
    case OM_ELEMENT_MUL_ADD:
        return ulp_of(want) + ulp_of(want - x[2]);
    case OM_ELEMENT_SCALE_SHIFT:
        return ulp_of(want) + 2 * ulp_of(want - x[OM_AFFINE_SHIFT]);
    default:
        if (op->element < OM_ELEMENT_RSQRT) {
            return 0;
        }
        return fabs(want) < FLT_MIN ? FLT_MIN : 3 * ulp_of(want);
    }
}

static void check_element(const char *isa, const om_op *op, const double *x, float got) {
    double want = op->scalar(x);
    if (got != (float)want && !(isnan(got) && isnan(want)) &&
        !(fabs(got - want) <= allowed_error(op, x, want))) {
        fail_msg("%s %s(%a, %a, %a, %a) is %a, not %a", isa, op->name, x[0], x[1], x[2], x[3], got,
                 want);
    }
}

/* Runs a row at every instruction set. With a negative shared, into memory of its own; otherwise
 * over a copy of that input. */
static void check_row(const om_op *op, const float *const *in, int64_t count, int shared) {
    size_t bytes = (size_t)count * sizeof(float);
    float *out = malloc(bytes); /* No longer, so that a sanitizer sees any overrun. */
    assert_non_null(out);
    for (int k = 0; kernels_under_test(k); k++) {
        const float *operands[OM_MAX_ELEMENT_INPUTS] = {0};
        for (int j = 0; j < op->required_inputs; j++) {
            operands[j] = j == shared ? memcpy(out, in[j], bytes) : in[j];
        }
        kernels_under_test(k)->elements.of[op->element](operands, out, count);
        for (int64_t i = 0; i < count; i++) {
            double x[OM_MAX_ELEMENT_INPUTS] = {0};
            for (int j = 0; j < op->required_inputs; j++) {
                x[j] = in[j][i];
            }
            check_element(kernels_under_test(k)->isa, op, x, out[i]);
        }
    }
    free(out);
}

static void random_rows(void **state) {
    (void)state;
    for (int element = OM_ELEMENT_COPY; element < OM_ELEMENTS; element++) {
        const om_op *op = op_of(element);
        for (uint64_t seed = 0; seed < 40; seed++) {
            dice d = {.seed = seed};
            int64_t count = roll(&d, 1, 150);
            float *in[OM_MAX_ELEMENT_INPUTS] = {0};
            for (int j = 0; j < op->required_inputs; j++) {
                in[j] = malloc((size_t)count * sizeof(float));
                assert_non_null(in[j]);
                for (int64_t i = 0; i < count; i++) {
                    in[j][i] = roll(&d, 0, 7) ? om_random_uniform(d.seed, d.rolls++, -3, 3) : 0;
                }
            }
            check_row(op, (const float *const *)in, count, roll(&d, -1, op->required_inputs - 1));
            for (int j = 0; j < op->required_inputs; j++) {
                free(in[j]);
            }
        }
    }
}

static void special_operands(void **state) {
    (void)state;
    enum { KINDS = OM_COUNT(specials), PAIRS = KINDS * KINDS };
    float operands[4][PAIRS];
    for (int i = 0; i < PAIRS; i++) {
        operands[0][i] = specials[i % KINDS];
        operands[1][i] = specials[i / KINDS];
        operands[2][i] = operands[3][i] = 1;
    }
    const float *in[] = {operands[0], operands[1], operands[2], operands[3]};
    for (int element = OM_ELEMENT_COPY; element < OM_ELEMENTS; element++) {
        check_row(op_of(element), in, PAIRS, -1);
    }
}

/* Half are spread over all bit patterns, and half over the range in which the functions bend. */
static void functions_of_all_floats(void **state) {
    (void)state;
    static float x[SWEEP];
    for (uint64_t i = 0; i < SWEEP; i += 2) {
        uint32_t bits = (uint32_t)om_random_bits(1, i);
        memcpy(&x[i], &bits, sizeof bits);
        x[i + 1] = ldexpf(om_random_uniform(2, i, -1, 1), (int)(i / 2 % 8));
    }
    for (int element = OM_ELEMENT_SQRT; element < OM_ELEMENTS; element++) {
        check_row(op_of(element), (const float *[OM_MAX_ELEMENT_INPUTS]){x}, SWEEP, -1);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_rows),
        cmocka_unit_test(special_operands),
        cmocka_unit_test(functions_of_all_floats),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
