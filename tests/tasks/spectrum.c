/* The eigenvalue solvers, on matrices whose spectra are known. */
#include "tasks/curvature/spectrum.h"
#include "core/arithmetic.h"
#include "core/memory.h"
#include "core/random.h"
#include "support/test.h"
#include "tasks/curvature/tridiagonal.h"

#include <math.h>
#include <stdlib.h>

#define assert_near(value, expected, tolerance)                                                    \
    do {                                                                                           \
        if (!(fabs((value) - (expected)) <= (tolerance))) {                                        \
            fail_msg("%s is %.15g, not within %g of %.15g", #value, (value), (double)(tolerance),  \
                     (double)(expected));                                                          \
        }                                                                                          \
    } while (0)

enum { LARGEST = 60 };

typedef struct small {
    double diagonal[LARGEST], beside[LARGEST], rows[LARGEST * LARGEST];
} small;

static om_tridiagonal with_identity(small *storage, int size) {
    memset(storage->rows, 0, sizeof storage->rows);
    for (int i = 0; i < size; i++) {
        storage->rows[i * size + i] = 1;
    }
    return (om_tridiagonal){size, storage->diagonal, storage->beside, storage->rows, size};
}

/* The nodes and weights are those of NumPy's polynomial.legendre.leggauss(5). */
static void legendre_s_recurrence_gives_gauss_s_rule(void **state) {
    (void)state;
    static const double nodes[] = {0.906179845938664, 0.538469310105683, 0, -0.538469310105683,
                                   -0.906179845938664};
    static const double weights[] = {0.236926885056189, 0.478628670499366, 0.568888888888889,
                                     0.478628670499366, 0.236926885056189};
    small m = {0};
    for (int k = 1; k <= 5; k++) {
        m.beside[k - 1] = k / sqrt(4.0 * k * k - 1);
    }
    om_tridiagonal matrix = with_identity(&m, 5);
    assert_ok(om_tridiagonal_solve(&matrix));
    for (int i = 0; i < 5; i++) {
        assert_near(m.diagonal[i], nodes[i], 1e-14);
        assert_near(2 * m.rows[i] * m.rows[i], weights[i], 1e-14);
    }
}

/* The values are those of NumPy's linalg.eigvalsh. The top two differ by 7e-14. */
static void wilkinson_s_close_pair_is_told_apart(void **state) {
    (void)state;
    small m = {0};
    for (int i = 0; i < 21; i++) {
        m.diagonal[i] = abs(i - 10);
        m.beside[i] = 1;
    }
    om_tridiagonal matrix = with_identity(&m, 21);
    assert_ok(om_tridiagonal_solve(&matrix));
    assert_near(m.diagonal[0], 10.746194182903393, 2e-14);
    assert_near(m.diagonal[1], 10.746194182903322, 2e-14);
    assert_near(m.diagonal[20], -1.125441522119985, 2e-14);
}

/* Graded over many powers of ten, with exact zeros and repeats. */
static small random_small(uint64_t key, int size) {
    small m = {0};
    for (int i = 0; i < size; i++) {
        double scale = pow(10, -(double)(key % 3) * i / 3);
        uint64_t kind = om_random_bits(key, 1000 + (uint64_t)i) % 8;
        m.diagonal[i] = kind == 0 ? 1 : scale * om_random_uniform(key, (uint64_t)i, -1, 1);
        m.beside[i] = kind < 2 ? 0 : scale * om_random_uniform(~key, (uint64_t)i, -1, 1);
    }
    return m;
}

/* Element (i, j) of rows * matrix * rows', with or without the matrix's beside. */
static double rebuilt(const small *m, int size, bool banded, int64_t i, int64_t j) {
    const double *a = m->rows + i * size;
    const double *b = m->rows + j * size;
    double sum = 0;
    for (int k = 0; k < size; k++) {
        sum += a[k] * m->diagonal[k] * b[k];
        sum += banded && k + 1 < size ? m->beside[k] * (a[k] * b[k + 1] + a[k + 1] * b[k]) : 0;
    }
    return sum;
}

static void rotations_keep_the_matrix(void **state) {
    (void)state;
    for (int size = 1; size <= LARGEST; size += 1 + size / 8) {
        const small given = random_small((uint64_t)size, size);
        small solved = given;
        small banded = given;
        om_tridiagonal matrix = with_identity(&solved, size);
        assert_ok(om_tridiagonal_solve(&matrix));
        matrix = with_identity(&banded, size);
        assert_ok(om_tridiagonal_from_arrow(&matrix));
        for (int i = 0; i < size; i++) {
            assert_true(i == 0 || solved.diagonal[i] <= solved.diagonal[i - 1]);
            assert_near(banded.rows[i * size + size - 1] * banded.beside[size - 1], given.beside[i],
                        1e-13);
            for (int j = i; j < size; j++) {
                double on_diagonal = i == j ? given.diagonal[i] : 0;
                assert_near(rebuilt(&solved, size, false, i, j),
                            j == i + 1 ? given.beside[i] : on_diagonal, 1e-13);
                assert_near(rebuilt(&banded, size, true, i, j), on_diagonal, 1e-13);
            }
        }
    }
}

static void a_matrix_of_nans_is_refused(void **state) {
    (void)state;
    small m = {.diagonal = {NAN, 1, 2}, .beside = {NAN, NAN}};
    om_tridiagonal matrix = with_identity(&m, 3);
    assert_fails(om_tridiagonal_solve(&matrix), OM_ERROR_LIMIT, "did not settle");
}

/* W * diag(values) * W, with W the Walsh-Hadamard transform: dense, and of any spectrum. */
typedef struct known {
    int64_t size; /* A power of 2. */
    double *values, *work;
    double trace;
} known;

typedef double spectrum_fn(int64_t i);

static known known_matrix(int64_t size, spectrum_fn *value) {
    known matrix = {size, om_alloc(2 * (size_t)size, sizeof(double)), NULL, 0};
    assert_non_null(matrix.values);
    matrix.work = matrix.values + size;
    for (int64_t i = 0; i < size; i++) {
        matrix.trace += matrix.values[i] = value(i);
    }
    return matrix;
}

static void hadamard(double *x, int64_t size) {
    for (int64_t half = 1; half < size; half *= 2) {
        for (int64_t first = 0; first < size; first += 2 * half) {
            for (int64_t i = first; i < first + half; i++) {
                double difference = x[i] - x[i + half];
                x[i] += x[i + half];
                x[i + half] = difference;
            }
        }
    }
}

static om_status multiply(void *user, float *vector, float *product) {
    const known *matrix = user;
    for (int64_t i = 0; i < matrix->size; i++) {
        matrix->work[i] = vector[i];
    }
    hadamard(matrix->work, matrix->size);
    for (int64_t i = 0; i < matrix->size; i++) {
        matrix->work[i] *= matrix->values[i] / (double)matrix->size;
    }
    hadamard(matrix->work, matrix->size);
    for (int64_t i = 0; i < matrix->size; i++) {
        product[i] = (float)matrix->work[i];
    }
    return OM_OK;
}

static om_status try_measure(known *matrix, int threads, const om_curvature_options *given,
                             om_curvature *result) {
    om_curvature_options options;
    om_curvature_progress progress = {0};
    *result = (om_curvature){0};
    assert_ok(om_curvature_read_options(given, &options));
    om_status status = om_spectrum_measure(
        (om_linear_map){{matrix->size, threads}, multiply, matrix}, 0, &options, &progress, result);
    assert_true(status != OM_OK || progress.planned == result->info.products);
    return status;
}

static om_curvature measure(known *matrix, int threads, const om_curvature_options *options) {
    om_curvature result;
    assert_ok(try_measure(matrix, threads, options, &result));
    return result;
}

static void check_eigenvalues(const known *matrix, const om_curvature_info *info) {
    assert_true(info->converged);
    for (int i = 0; i < info->count; i++) {
        assert_near(info->eigenvalues[i], matrix->values[i], info->residuals[i] + 1e-6);
        assert_true(info->residuals[i] <= 1e-3 * fabs(matrix->values[i]) + 1e-4);
    }
}

/* As a network's: a few outliers, a tail, and here a negative one larger than any of them. */
static double like_a_hessian(int64_t i) {
    return i == 100 ? -150 : 100 / (1 + 0.1 * (double)i * (double)(i + 1));
}

static void a_small_basis_restarts_to_the_same_eigenvalues(void **state) {
    (void)state;
    known matrix = known_matrix(1024, like_a_hessian);
    for (int64_t vectors = 16; vectors < 200; vectors *= 3) {
        int64_t bytes = vectors * matrix.size * 4;
        om_curvature result = measure(&matrix, 1, OM_CURVATURE(.top = 8, .memory_bytes = bytes));
        check_eigenvalues(&matrix, &result.info);
        assert_near(result.info.lowest, -150, result.info.lowest_residual + 1e-4);
        assert_true(result.info.vector_bytes <= bytes);
        assert_true(vectors > 16 || result.info.products > 16 + result.info.probes);
        om_free(result.numbers);
    }
    om_curvature refused;
    assert_fails(
        try_measure(&matrix, 1, OM_CURVATURE(.top = 8, .memory_bytes = 15 << 12), &refused),
        OM_ERROR_LIMIT, "MiB for vectors");
    om_free(refused.numbers);
    om_free(matrix.values);
}

static void too_few_steps_are_reported(void **state) {
    (void)state;
    known matrix = known_matrix(1024, like_a_hessian);
    om_curvature result = measure(&matrix, 1, OM_CURVATURE(.max_steps = 7, .probes = 2));
    assert_false(result.info.converged);
    assert_int_equal(result.info.products, 9);
    om_free(result.numbers);
    om_free(matrix.values);
}

/* The errors over the stated errors follow Student's t, whose variance is 15 / 13 for 16 probes. */
static void the_trace_s_error_bars_are_honest(void **state) {
    (void)state;
    enum { RUNS = 100 };
    known matrix = known_matrix(256, like_a_hessian);
    double sum = 0;
    double squares = 0;
    for (uint64_t seed = 0; seed < RUNS; seed++) {
        int64_t bytes = seed % 2 ? 11 * matrix.size * 4 : 0;
        om_curvature result =
            measure(&matrix, 1, OM_CURVATURE(.top = 3, .seed = seed, .memory_bytes = bytes));
        double t = (result.info.trace - matrix.trace) / result.info.trace_error;
        sum += t;
        squares += t * t;
        assert_true(result.info.trace_error < 35); /* Undeflated probes would average 75. */
        om_free(result.numbers);
    }
    assert_near(sum / RUNS, 0, 0.4);
    assert_near(squares / RUNS, 1.2, 0.6);
    om_free(matrix.values);
}

static double two_bands(int64_t i) {
    return i < 512 ? 4 - (double)i / 512 : -(double)i / 4096;
}

/* Also with fewer vectors than steps. */
static void the_density_has_each_band_s_share(void **state) {
    (void)state;
    known matrix = known_matrix(4096, two_bands);
    for (int64_t vectors = 9; vectors < 100; vectors *= 9) {
        om_curvature result =
            measure(&matrix, 1,
                    OM_CURVATURE(.top = 1, .max_steps = 10, .density_probes = 6, .probes = 2,
                                 .memory_bytes = vectors * matrix.size * 4));
        const om_curvature_info *info = &result.info;
        double all = 0;
        double upper = 0;
        double mean = 0;
        for (int i = 0; i < info->density_probes * info->density_steps; i++) {
            double weight = info->weights[i] / info->density_probes;
            all += weight;
            upper += info->nodes[i] > 1 ? weight : 0;
            mean += weight * info->nodes[i];
        }
        assert_near(all, 1, 1e-12);
        assert_near(upper, 0.125, 0.01);
        assert_near(mean, matrix.trace / 4096, 0.04);
        om_free(result.numbers);
    }
    om_free(matrix.values);
}

static void threads_change_no_bit(void **state) {
    (void)state;
    known matrix = known_matrix(1 << 16, like_a_hessian);
    const om_curvature_options *options =
        OM_CURVATURE(.top = 1, .probes = 2, .memory_bytes = 9 * matrix.size * 4);
    om_curvature one = measure(&matrix, 1, options);
    om_curvature three = measure(&matrix, 3, options);
    check_eigenvalues(&matrix, &one.info);
    assert_true(one.info.eigenvalues[0] == three.info.eigenvalues[0]);
    assert_true(one.info.trace == three.info.trace);
    om_free(one.numbers);
    om_free(three.numbers);
    om_free(matrix.values);
}

static double zero(int64_t i) {
    (void)i;
    return 0;
}

static double rank_two(int64_t i) {
    return i < 2 ? (double)(2 - i) : 0;
}

static double falling(int64_t i) {
    return (double)(2 - i);
}

static double one_spike(int64_t i) {
    return i == 0 ? 1.02 : 1;
}

static void a_basis_that_closes_goes_on(void **state) {
    (void)state;
    spectrum_fn *const spectra[] = {zero, rank_two, falling, one_spike};
    for (size_t kind = 0; kind < OM_COUNT(spectra); kind++) {
        for (int64_t size = 1; size <= 16; size *= 2) {
            known matrix = known_matrix(size, spectra[kind]);
            om_curvature result = measure(
                &matrix, 1, OM_CURVATURE(.density_probes = 2, .memory_bytes = 17 * size * 4));
            assert_int_equal(result.info.count, om_min(size, 5));
            check_eigenvalues(&matrix, &result.info);
            assert_near(result.info.trace, matrix.trace, 5 * result.info.trace_error + 1e-5);
            om_free(result.numbers);
            om_free(matrix.values);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(legendre_s_recurrence_gives_gauss_s_rule),
        cmocka_unit_test(wilkinson_s_close_pair_is_told_apart),
        cmocka_unit_test(rotations_keep_the_matrix),
        cmocka_unit_test(a_matrix_of_nans_is_refused),
        cmocka_unit_test(a_small_basis_restarts_to_the_same_eigenvalues),
        cmocka_unit_test(too_few_steps_are_reported),
        cmocka_unit_test(the_trace_s_error_bars_are_honest),
        cmocka_unit_test(the_density_has_each_band_s_share),
        cmocka_unit_test(threads_change_no_bit),
        cmocka_unit_test(a_basis_that_closes_goes_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
