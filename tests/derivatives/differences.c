/* Every case's derivatives against central differences, in f64 on the reference device. */
#include "core/arithmetic.h"
#include "derivatives/coverage.h"

#include <glob.h>
#include <stdio.h>

#ifdef TEST_UNDER_EMULATOR
enum { SEEDS = 4 };
#else
enum { SEEDS = 10 };
#endif
enum { LONGEST = 4 };

typedef struct precision {
    double step, of_differences, of_transposes;
} precision;

/* The stencil's error falls with the fourth power of the step, so rounding leads. */
static const precision in_f64 = {1e-4, 1e-9, 1e-13};
static const precision in_f32 = {1, 1e-6, 1e-6};

static void run(const map *m, om_tensor *const *inputs, om_tensor **outputs) {
    dice layouts = {.seed = m->seed};
    om_tensor *laid_out[MOST_PORTS] = {0};
    for (int i = 0; i < m->input_count; i++) {
        laid_out[i] = converted(&layouts, inputs[i], OM_F64);
    }
    map_run(REFERENCE, m, laid_out, outputs);
    release_all(laid_out, m->input_count);
}

static om_tensor *zeros(om_shape shape) {
    om_tensor *tensor = NULL;
    assert_ok(om_tensor_new_typed(&shape, OM_F64, OM_NCHW, &tensor));
    return tensor;
}

static void run_moved(const map *m, om_tensor *const *tangents, double by, om_tensor **outputs) {
    om_tensor *moved[MOST_PORTS] = {0};
    for (int i = 0; i < m->input_count; i++) {
        if (!(m->varied & PORT(i))) {
            moved[i] = om_tensor_retain(m->inputs[i]);
            continue;
        }
        moved[i] = zeros(m->inputs[i]->shape);
        const double *tangent = doubles(*tangents++);
        for (int64_t k = om_shape_count(&moved[i]->shape) - 1; k >= 0; k--) {
            doubles(moved[i])[k] = doubles(m->inputs[i])[k] + by * tangent[k];
        }
    }
    run(m, moved, outputs);
    release_all(moved, m->input_count);
}

static void add_difference(const map *m, om_tensor *const *tangents, double by, double weight,
                           om_tensor **slopes) {
    om_tensor *ahead[MOST_PORTS] = {0};
    om_tensor *behind[MOST_PORTS] = {0};
    run_moved(m, tangents, by, ahead);
    run_moved(m, tangents, -by, behind);
    for (int j = 0; j < m->output_count; j++) {
        for (int64_t k = om_shape_count(&slopes[j]->shape) - 1; k >= 0; k--) {
            double a = doubles(ahead[j])[k];
            double b = doubles(behind[j])[k];
            /* The maximum of an empty window is infinite. */
            doubles(slopes[j])[k] += a == b ? 0 : weight * (a - b) / (2 * by);
        }
    }
    release_all(ahead, m->output_count);
    release_all(behind, m->output_count);
}

typedef struct product {
    double sum, magnitude;
} product;

static product inner_product(om_tensor *const *a, om_tensor *const *b, int count) {
    product result = {.magnitude = 1};
    for (int i = 0; i < count; i++) {
        for (int64_t k = om_shape_count(&a[i]->shape) - 1; k >= 0; k--) {
            result.sum += doubles(a[i])[k] * doubles(b[i])[k];
            result.magnitude += fabs(doubles(a[i])[k] * doubles(b[i])[k]);
        }
    }
    return result;
}

static double gap_between(product a, product b) {
    return fabs(a.sum - b.sum) / fmax(a.magnitude, b.magnitude);
}

static void assert_within(double error, double tolerance, const map *m, const char *oracle) {
    if (!(error <= tolerance)) {
        fail_msg("%s is %g from %s", m->name, error, oracle);
    }
}

static void check_first_order(const map *m, const map *jvp, const map *vjp) {
    const precision *p = m->of->linear_in_f32 ? &in_f32 : &in_f64;
    om_tensor *const *v = jvp->inputs + m->input_count;
    om_tensor *const *u = vjp->inputs + m->input_count;
    om_tensor *slopes[MOST_PORTS] = {0};
    om_tensor *pushed[MOST_PORTS] = {0};
    om_tensor *pulled[MOST_PORTS] = {0};
    for (int j = 0; j < m->output_count; j++) {
        slopes[j] = zeros(m->output_shapes[j]);
    }
    add_difference(m, v, p->step, 4.0 / 3, slopes);
    add_difference(m, v, 2 * p->step, -1.0 / 3, slopes);
    run(jvp, jvp->inputs, pushed);
    run(vjp, vjp->inputs, pulled);

    for (int j = 0; j < m->output_count; j++) {
        assert_within(distance(slopes[j], pushed[j]), p->of_differences, jvp, "differences");
    }
    product backwards = inner_product(v, pulled, vjp->output_count);
    assert_within(gap_between(inner_product(slopes, u, m->output_count), backwards),
                  p->of_differences, vjp, "differences");
    assert_within(gap_between(inner_product(pushed, u, m->output_count), backwards),
                  p->of_transposes, vjp, "the JVP's transpose");
    release_all(slopes, m->output_count);
    release_all(pushed, m->output_count);
    release_all(pulled, vjp->output_count);
}

/* The second order checks both modes over both modes. */
// NOLINTNEXTLINE(misc-no-recursion): as deep as the order.
static void check_to_order(const map *m, int order) {
    map derivatives[MODES];
    map_derive(&derivatives[FORWARD], m, FORWARD);
    map_derive(&derivatives[REVERSE], m, REVERSE);
    check_first_order(m, &derivatives[FORWARD], &derivatives[REVERSE]);
    for (mode how = FORWARD; how < MODES; how++) {
        if (order > 1) {
            check_to_order(&derivatives[how], order - 1);
        }
        map_free(&derivatives[how]);
    }
}

static void check_together_and_alone(const map *m) {
    check_to_order(m, 2);
    for (int i = 0; i < m->input_count; i++) {
        if (m->varied & PORT(i) && m->varied != PORT(i)) {
            map alone = *m;
            alone.varied = PORT(i);
            check_to_order(&alone, 2);
        }
    }
    coverage_add(m);
}

static void agrees_with_differences(void **state) {
    const test_case *of = *state;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        map m;
        map_draw(&m, of, seed, LONGEST);
        check_together_and_alone(&m);
        map_free(&m);
    }
}

/* Some ops occur only in derivatives. Such a derivative is checked as if it were a case. */
// NOLINTNEXTLINE(misc-no-recursion): as deep as the order.
static void check_ops_of_rules(const map *m, int order) {
    enum { MAPS_PER_INPUT = 4 };
    for (mode how = FORWARD; how < MODES; how++) {
        map derivative;
        map_derive(&derivative, m, how);
        if (order > 1) {
            check_ops_of_rules(&derivative, order - 1);
        } else if (coverage_would_grow(&derivative, MAPS_PER_INPUT)) {
            check_together_and_alone(&derivative);
        }
        map_free(&derivative);
    }
}

/* Runs after the cases. */
static void every_registered_op_is_checked(void **state) {
    (void)state;
    for (int order = 1; order <= 2; order++) {
        for (uint64_t seed = 0; seed < SEEDS; seed++) {
            for (int i = 0; case_at(i); i++) {
                map m;
                map_draw(&m, case_at(i), seed, LONGEST);
                if (!m.of->rough) {
                    check_ops_of_rules(&m, order);
                }
                map_free(&m);
            }
        }
    }
    assert_int_equal(coverage_report_gaps(), 0);
}

static bool has_case(const char *name) {
    bool found = false;
    for (int i = 0; case_at(i); i++) {
        size_t length = strcspn(case_at(i)->name, ",");
        found = found || (length == strlen(name) && !strncmp(case_at(i)->name, name, length));
    }
    return found;
}

/* An op that is made of others is registered nowhere, but it is declared. */
static void every_public_op_has_a_case(void **state) {
    (void)state;
    glob_t headers;
    assert_int_equal(glob(OMMAT_OP_HEADERS "/*.h", 0, NULL, &headers), 0);
    int declared = 0;
    int missing = 0;
    for (size_t i = 0; i < headers.gl_pathc; i++) {
        FILE *header = fopen(headers.gl_pathv[i], "r");
        assert_non_null(header);
        char line[256];
        char name[64];
        while (fgets(line, sizeof line, header)) {
            if (sscanf(line, "OM_API om_value *om_%63[a-z0-9_]", name) == 1) {
                declared++;
                if (!has_case(name)) {
                    print_error("om_%s has no case\n", name);
                    missing++;
                }
            }
        }
        fclose(header);
    }
    globfree(&headers);
    assert_true(declared > 0);
    assert_int_equal(missing, 0);
}

int main(void) {
    const struct CMUnitTest others[] = {
        cmocka_unit_test(every_registered_op_is_checked),
        cmocka_unit_test(every_public_op_has_a_case),
    };
    return run_cases(agrees_with_differences, false, others, OM_COUNT(others));
}
