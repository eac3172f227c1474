/* Every case's value and its derivatives of two orders, in f32 on the cpu device, eagerly and
 * compiled, and on the GPU, against f64 on the reference device. */
#include "derivatives/maps.h"
#include "support/gpu.h"

#ifdef TEST_UNDER_EMULATOR
enum { SEEDS = 3 };
#else
enum { SEEDS = 12 };
#endif

static const double tolerance = 3e-5;

static void assert_close(const map *m, om_tensor *const *expected, om_tensor **got,
                         const char *how) {
    for (int j = 0; j < m->output_count; j++) {
        double error = distance(expected[j], got[j]);
        if (!(error <= tolerance)) {
            fail_msg("%s, %s: output %d is %g from the reference", m->name, how, j, error);
        }
    }
    release_all(got, m->output_count);
}

/* The passes treat these differently. */
typedef enum source { ARGUMENT, CONSTANT, VARIABLE } source;

typedef struct program {
    const map *map;
    om_tensor *const *tensors;
    source sources[MOST_PORTS];
} program;

static void trace(om_context *ctx, om_value *const *arguments, om_value **outputs, void *user) {
    const program *p = user;
    om_value *inputs[MOST_PORTS] = {0};
    for (int i = 0; i < p->map->input_count; i++) {
        inputs[i] = p->sources[i] == ARGUMENT   ? arguments[i]
                    : p->sources[i] == CONSTANT ? om_constant(ctx, p->tensors[i])
                                                : om_variable(ctx, p->tensors[i]);
    }
    map_apply(ctx, p->map, inputs, outputs);
}

static void run_compiled(dice *d, const om_device_options *device, const map *m,
                         om_tensor *const *inputs, om_tensor **outputs) {
    program p = {.map = m, .tensors = inputs};
    for (int i = 0; i < m->input_count; i++) {
        p.sources[i] = (source)roll(d, ARGUMENT, VARIABLE);
    }
    for (int j = 0; j < m->output_count; j++) {
        om_tensor *leftovers = random_doubles(d, m->output_shapes[j], 1e3F, 1e4F);
        outputs[j] = converted(d, leftovers, OM_F32);
        om_tensor_release(leftovers);
    }
    om_function *function = NULL;
    assert_ok(om_function_create(trace, &p, m->input_count, m->output_count, device, &function));
    if (om_function_run(function, inputs, outputs) != OM_OK) {
        fail_msg("%s, compiled: %s", m->name, om_last_error());
    }
    om_function_destroy(function);
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the order.
static void compare_to_order(dice *d, const map *m, int order) {
    om_tensor *expected[MOST_PORTS] = {0};
    om_tensor *inputs[MOST_PORTS] = {0};
    om_tensor *got[MOST_PORTS] = {0};
    map_run(REFERENCE, m, m->inputs, expected);
    for (int i = 0; i < m->input_count; i++) {
        inputs[i] = converted(d, m->inputs[i], OM_F32);
    }
    const om_device_options *cpu = OM_DEVICE(.threads = roll(d, 1, 2));
    map_run(cpu, m, inputs, got);
    assert_close(m, expected, got, "eager");
    run_compiled(d, cpu, m, inputs, got);
    assert_close(m, expected, got, "compiled");
    /* The GPU has every case at least once, with its gradient. */
    bool is_first = m->seed == 1 && (order == 2 || (order == 1 && m->mode == REVERSE));
    bool runs_on_host = strncmp(m->of->name, "custom", strlen("custom")) == 0;
    if (gpu_under_test() && !runs_on_host && (is_first || (m->seed < 3 && is_gpus_turn()))) {
        run_compiled(&(dice){.seed = d->rolls}, OM_DEVICE(.device = gpu_under_test()), m, inputs,
                     got);
        assert_close(m, expected, got, "on the GPU");
    }
    if (gpu_under_test() && runs_on_host && order == 2) {
        om_function *function = NULL;
        program p = {.map = m, .tensors = inputs};
        assert_ok(om_function_create(trace, &p, m->input_count, m->output_count,
                                     OM_DEVICE(.device = gpu_under_test()), &function));
        assert_fails(om_function_run(function, inputs, (om_tensor *[MOST_PORTS]){0}),
                     OM_ERROR_UNSUPPORTED, "runs on the host");
        om_function_destroy(function);
    }
    release_all(inputs, m->input_count);
    release_all(expected, m->output_count);

    for (mode how = FORWARD; order > 0 && how < MODES; how++) {
        map derivative;
        map_derive(&derivative, m, how);
        derivative.recompute = roll(d, 0, 2) == 0;
        compare_to_order(d, &derivative, order - 1);
        map_free(&derivative);
    }
}

static void agrees_with_the_reference(void **state) {
    static const int longest[] = {4, 19, 37}; /* Under a vector, and over one or several. */
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        dice d = {.seed = ~seed};
        map m;
        map_draw(&m, *state, seed, longest[seed % 3]);
        ports unfrozen = m.varied & (ports)roll(&d, 0, (1 << MOST_CASE_INPUTS) - 1);
        m.varied = seed % 4 == 3 && unfrozen ? unfrozen : m.varied;
        compare_to_order(&d, &m, 2);
        map_free(&m);
    }
}

int main(void) {
    return run_cases(agrees_with_the_reference, true, NULL, 0);
}
