/* om_variable and om_assign, eagerly and compiled, against plain C. */
#include "core/arithmetic.h"
#include "derivatives/maps.h"
#include "derivatives/programs.h"

enum { TENSORS = 3, MOST_STEPS = 16, OUTPUTS = 2, RUNS = 3, CHANNELS = 3, WIDTH = 4 };
static const om_shape shape = {4, {2, CHANNELS, 2, WIDTH}};

/* Each step makes a value from earlier ones, a and b. That of an assignment is a. */
typedef enum action { VARIABLE, CONSTANT, ASSIGN, AVERAGE, CENTRE, MIRROR, CONVOLVE } action;

typedef struct step {
    action action;
    int tensor, a, b;
} step;

typedef struct script {
    step steps[MOST_STEPS];
    int count;
    int outputs[OUTPUTS];
    om_tensor *tensors[TENSORS];
} script;

static om_value *apply_step(om_context *ctx, const script *s, step now, om_value *const *values) {
    om_value *a = values[now.a];
    om_dtype dtype = om_value_dtype(a);
    switch (now.action) {
    case VARIABLE:
        return om_variable(ctx, s->tensors[now.tensor]);
    case CONSTANT:
        return om_constant(ctx, s->tensors[now.tensor]);
    case ASSIGN:
        om_assign(ctx, s->tensors[now.tensor], a);
        return a;
    case AVERAGE:
        return om_mul(ctx, om_add(ctx, a, values[now.b]), om_scalar(ctx, dtype, 0.5));
    case CENTRE:
        return om_sub(ctx, a,
                      om_mean(ctx, values[now.b], OM_REDUCE(.axes = OM_AXIS(3), .keep_dims = 1)));
    case MIRROR:
        return om_slice(ctx, a, 3, INT64_MAX, INT64_MIN, -1);
    default: {
        const int64_t dims[] = {CHANNELS, CHANNELS, 1, 1};
        om_value *w = om_broadcast(ctx, om_scalar(ctx, dtype, 0.25), 4, dims);
        return om_add(ctx, om_conv2d(ctx, a, w, NULL, NULL), values[now.b]);
    }
    }
}

static void play(om_context *ctx, om_value *const *inputs, om_value **outputs, void *user) {
    (void)inputs;
    const script *s = user;
    om_value *values[MOST_STEPS] = {0};
    for (int i = 0; i < s->count; i++) {
        values[i] = apply_step(ctx, s, s->steps[i], values);
    }
    for (int j = 0; j < OUTPUTS; j++) {
        outputs[j] = values[s->outputs[j]];
    }
}

enum { PIXELS = 2 * WIDTH, ELEMENTS = 2 * CHANNELS * PIXELS };

static double element_of(action what, const double *a, const double *b, int k) {
    int row = k - k % WIDTH;
    int pixel = k - k / PIXELS % CHANNELS * PIXELS;
    switch (what) {
    case AVERAGE:
        return (a[k] + b[k]) / 2;
    case CENTRE:
        return a[k] - (b[row] + b[row + 1] + b[row + 2] + b[row + 3]) / WIDTH;
    case MIRROR:
        return a[row + WIDTH - 1 - k % WIDTH];
    case CONVOLVE:
        return (a[pixel] + a[pixel + PIXELS] + a[pixel + 2 * PIXELS]) / 4 + b[k];
    default:
        return a[k];
    }
}

static void play_in_c(const script *s, om_tensor *const *tensors, double values[][ELEMENTS]) {
    for (int i = 0; i < s->count; i++) {
        step now = s->steps[i];
        double *stored = doubles(tensors[now.tensor]);
        const double *a = now.action == VARIABLE || now.action == CONSTANT ? stored : values[now.a];
        for (int k = 0; k < ELEMENTS; k++) {
            values[i][k] = element_of(now.action, a, values[now.b], k);
        }
        if (now.action == ASSIGN) {
            memcpy(stored, values[i], sizeof values[i]);
        }
    }
}

static void assert_same(const om_tensor *expected, const om_tensor *got, const way *how,
                        uint64_t seed) {
    double error = distance(expected, got);
    if (!(error <= (how->dtype == OM_F64 ? 1e-14 : 3e-6))) {
        fail_msg("%s, seed %d: %g from plain C", how->name, (int)seed, error);
    }
}

/* The scripts take turns on the same tensors, each as a program of its own. With an odd
 * seed, one is eager and the other compiled. */
static void check_in_one_way(script *scripts, int count, const way *how, uint64_t seed) {
    dice d = {.seed = ~seed};
    om_tensor *expected[TENSORS];
    om_tensor *tensors[TENSORS];
    for (int t = 0; t < TENSORS; t++) {
        expected[t] = random_doubles(&d, shape, -1, 1);
        tensors[t] = converted(&d, expected[t], how->dtype);
    }
    program programs[2];
    for (int i = 0; i < count; i++) {
        memcpy(scripts[i].tensors, tensors, sizeof tensors);
        programs[i] = (program){play, &scripts[i], .output_count = OUTPUTS};
        way own = *how;
        own.compiled = i == 1 && seed % 2 ? !how->compiled : how->compiled;
        assert_ok(program_open(&programs[i], &own));
    }
    for (int turn = 0; turn < RUNS * count; turn++) {
        const script *s = &scripts[turn % count];
        double values[MOST_STEPS][ELEMENTS] = {0};
        om_tensor *outputs[OUTPUTS] = {0};
        play_in_c(s, expected, values);
        assert_ok(program_run(&programs[turn % count], NULL, outputs));
        for (int j = 0; j < OUTPUTS; j++) {
            om_tensor value = {.shape = shape, .dtype = OM_F64, .data = values[s->outputs[j]]};
            assert_same(&value, outputs[j], how, seed);
        }
        for (int t = 0; t < TENSORS; t++) {
            assert_same(expected[t], tensors[t], how, seed);
        }
        release_all(outputs, OUTPUTS);
    }
    for (int i = 0; i < count; i++) {
        program_close(&programs[i]);
    }
    release_all(expected, TENSORS);
    release_all(tensors, TENSORS);
}

static void check(script *scripts, int count, uint64_t seed) {
    for (int i = 0; i < WAYS; i++) {
        check_in_one_way(scripts, count, &ways[i], seed);
    }
}

#define READ(how, t)                                                                               \
    { .action = (how), .tensor = (t) }
#define STORE(t, value)                                                                            \
    { .action = ASSIGN, .tensor = (t), .a = (value) }
#define SCRIPT(first_output, second_output, ...)                                                   \
    {                                                                                              \
        .steps = {__VA_ARGS__}, .count = sizeof((step[]){__VA_ARGS__}) / sizeof(step),             \
        .outputs = {                                                                               \
            first_output,                                                                          \
            second_output                                                                          \
        }                                                                                          \
    }

static void tensors_swap_and_rotate(void **state) {
    (void)state;
    script swap = SCRIPT(0, 1, READ(VARIABLE, 0), READ(VARIABLE, 1), STORE(0, 1), STORE(1, 0));
    script rotate = SCRIPT(2, 2, READ(VARIABLE, 0), READ(CONSTANT, 1), READ(VARIABLE, 2),
                           STORE(0, 1), STORE(1, 2), STORE(2, 0));
    check(&swap, 1, 0);
    check(&rotate, 1, 0);
}

static void reads_see_the_latest_assignment_and_keep_it(void **state) {
    (void)state;
    script twice = SCRIPT(0, 3, READ(VARIABLE, 0), {MIRROR, .a = 0}, STORE(0, 1), READ(CONSTANT, 0),
                          {AVERAGE, .a = 3, .b = 0}, STORE(0, 4), READ(VARIABLE, 0), STORE(1, 6));
    check(&twice, 1, 0);
}

static void a_constant_follows_another_functions_assignment(void **state) {
    (void)state;
    script pair[] = {
        SCRIPT(0, 1, READ(CONSTANT, 0), {AVERAGE, .a = 0, .b = 0}),
        SCRIPT(0, 1, READ(VARIABLE, 0), {CONVOLVE, .a = 0, .b = 0}, STORE(0, 1)),
    };
    check(pair, 2, 0);
    check(pair, 2, 1);
}

static script random_script(dice *d) {
    script s = {.count = roll(d, 4, MOST_STEPS)};
    for (int i = 0; i < s.count; i++) {
        step *now = &s.steps[i];
        now->action = i < 2               ? (action)roll(d, VARIABLE, CONSTANT)
                      : roll(d, 0, 3) > 0 ? (action)roll(d, VARIABLE, CONVOLVE)
                                          : ASSIGN;
        now->tensor = roll(d, 0, TENSORS - 1);
        now->a = i ? roll(d, om_max(0, i - 3), i - 1) : 0;
        now->b = i ? roll(d, 0, i - 1) : 0;
    }
    for (int j = 0; j < OUTPUTS; j++) {
        s.outputs[j] = roll(d, 0, s.count - 1);
    }
    return s;
}

static void random_scripts_agree_with_plain_c(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 200; seed++) {
        dice d = {.seed = seed};
        script scripts[2];
        scripts[0] = random_script(&d);
        scripts[1] = random_script(&d);
        check(scripts, roll(&d, 1, 2), seed);
    }
}

/* With w = x: a tape sees every use of w up to its assignment, and none after. */
static void assign_under_a_tape(om_context *ctx, om_value *const *x, om_value **outputs,
                                void *user) {
    (void)user;
    om_tensor *w = NULL;
    assert_ok(om_tensor_create(0, NULL, OM_TENSOR(.dtype = om_value_dtype(*x)), &w));
    om_assign(ctx, w, *x);
    om_tape *tape = om_tape_open(ctx, 2, (om_value *[]){om_variable(ctx, w), *x}, NULL);
    om_scope_open(ctx);
    om_value *square = om_keep(ctx, om_mul(ctx, om_constant(ctx, w), om_variable(ctx, w)));
    om_scope_close(ctx);
    om_assign(ctx, w, square);
    om_grad(ctx, tape, om_mul(ctx, square, om_variable(ctx, w)), 2, outputs);
    om_tensor_release(w);
}

static void no_derivative_passes_an_assignment(void **state) {
    (void)state;
    ASSERT_GIVES(assign_under_a_tape, NULL, 3, 2 * 3 * 9, 0);
}

static void assign_to(om_context *ctx, om_value *const *x, om_value **outputs, void *user) {
    (void)outputs;
    om_assign(ctx, user, *x);
}

static void assignments_must_fit(void **state) {
    (void)state;
    om_tensor *tensors[2];
    assert_ok(om_tensor_create(1, (int64_t[]){2}, NULL, &tensors[0]));
    assert_ok(om_tensor_create(0, NULL, OM_TENSOR(.dtype = OM_I64), &tensors[1]));
    assert_refused(assign_to, tensors[0], OM_ERROR_ARGUMENT, "assign: f32 [2] and");
    assert_refused(assign_to, tensors[1], OM_ERROR_ARGUMENT, "differ in type");
    assert_refused(assign_to, NULL, OM_ERROR_ARGUMENT, "NULL");
    release_all(tensors, 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tensors_swap_and_rotate),
        cmocka_unit_test(reads_see_the_latest_assignment_and_keep_it),
        cmocka_unit_test(a_constant_follows_another_functions_assignment),
        cmocka_unit_test(random_scripts_agree_with_plain_c),
        cmocka_unit_test(no_derivative_passes_an_assignment),
        cmocka_unit_test(assignments_must_fit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
