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

/* Runs a block, whose operands do not overlap, at every instruction set. */
static void check_block(const om_op *op, const om_rows *in, om_rows out, int64_t rows,
                        int64_t columns) {
    for (int k = 0; kernels_under_test(k); k++) {
        const om_cpu_kernels *kernels = kernels_under_test(k);
        for (int64_t i = 0; i < (rows - 1) * out.stride + columns; i++) {
            out.data[i] = 12345;
        }
        kernels->elements.of[op->element](in, out, rows, columns);
        for (int64_t i = 0; i < (rows - 1) * out.stride + columns; i++) {
            if (i % out.stride >= columns) {
                assert_true(out.data[i] == 12345);
                continue;
            }
            double x[OM_MAX_ELEMENT_INPUTS] = {0};
            for (int j = 0; j < op->required_inputs; j++) {
                x[j] = in[j].data[i / out.stride * in[j].stride + i % out.stride];
            }
            check_element(kernels->isa, op, x, out.data[i]);
        }
    }
}

/* Not a float longer than it must be, so that a sanitizer sees any overrun. */
static om_rows random_rows(dice *d, int64_t rows, int64_t columns, int64_t stride) {
    int64_t count = (rows - 1) * stride + columns;
    om_rows block = {malloc((size_t)count * sizeof(float)), stride};
    assert_non_null(block.data);
    for (int64_t i = 0; i < count; i++) {
        block.data[i] = roll(d, 0, 7) ? om_random_uniform(d->seed, d->rolls++, -3, 3) : 0;
    }
    return block;
}

static void check_in_place(const om_op *op, om_rows *in, int input, int64_t rows, int64_t columns) {
    om_rows given = in[input];
    size_t bytes = (size_t)((rows - 1) * given.stride + columns) * sizeof(float);
    om_rows apart = random_rows(&(dice){0}, rows, columns, given.stride);
    om_rows shared = random_rows(&(dice){0}, rows, columns, given.stride);
    for (int k = 0; kernels_under_test(k); k++) {
        om_element_fn *run = kernels_under_test(k)->elements.of[op->element];
        memcpy(apart.data, given.data, bytes);
        memcpy(shared.data, given.data, bytes);
        run(in, apart, rows, columns);
        in[input] = shared;
        run(in, shared, rows, columns);
        in[input] = given;
        assert_memory_equal(apart.data, shared.data, bytes);
    }
    free(apart.data);
    free(shared.data);
}

static void random_blocks(void **state) {
    (void)state;
    for (int element = OM_ELEMENT_COPY; element < OM_ELEMENTS; element++) {
        const om_op *op = op_of(element);
        for (uint64_t seed = 0; seed < 40; seed++) {
            dice d = {.seed = seed};
            int64_t rows = roll(&d, 1, 4);
            int64_t columns = seed % 4 ? roll(&d, 1, 150) : 16 * roll(&d, 1, 8);
            const int64_t strides[] = {columns, columns + roll(&d, 1, 9), 0};
            int kinds = seed % 5 ? 3 : 1;
            om_rows in[OM_MAX_ELEMENT_INPUTS] = {0};
            for (int j = 0; j < op->required_inputs; j++) {
                in[j] = random_rows(&d, rows, columns, strides[roll(&d, 0, kinds - 1)]);
            }
            om_rows out = random_rows(&d, rows, columns, strides[roll(&d, 0, kinds / 2)]);
            check_block(op, in, out, rows, columns);
            int input = roll(&d, 0, op->required_inputs - 1);
            if (in[input].stride) {
                check_in_place(op, in, input, rows, columns);
            }
            for (int j = 0; j < op->required_inputs; j++) {
                free(in[j].data);
            }
            free(out.data);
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
    const om_rows in[] = {{operands[0], 0}, {operands[1], 0}, {operands[2], 0}, {operands[3], 0}};
    float out[PAIRS];
    for (int element = OM_ELEMENT_COPY; element < OM_ELEMENTS; element++) {
        check_block(op_of(element), in, (om_rows){out, PAIRS}, 1, PAIRS);
    }
}

/* Half are spread over all bit patterns, and half over the range in which the functions bend. */
static void functions_of_all_floats(void **state) {
    (void)state;
    static float x[SWEEP];
    static float out[SWEEP];
    for (uint64_t i = 0; i < SWEEP; i += 2) {
        uint32_t bits = (uint32_t)om_random_bits(1, i);
        memcpy(&x[i], &bits, sizeof bits);
        x[i + 1] = ldexpf(om_random_uniform(2, i, -1, 1), (int)(i / 2 % 8));
    }
    for (int element = OM_ELEMENT_SQRT; element < OM_ELEMENTS; element++) {
        check_block(op_of(element), &(om_rows){x, 0}, (om_rows){out, SWEEP}, 1, SWEEP);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_blocks),
        cmocka_unit_test(special_operands),
        cmocka_unit_test(functions_of_all_floats),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
