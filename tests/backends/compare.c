#include "backends/compare.h"

#include "core/isa.h"
#include "runtime/function.h"

#include <inttypes.h>
#include <stdio.h>

extern const om_cpu_kernels emulated_avx512;

const om_cpu_kernels *kernels_under_test(int index) {
#ifdef __SANITIZE_THREAD__
    /* Threads are the drivers' business, so one instruction set will do. */
    if (index > 0) {
        return NULL;
    }
#elif defined(TEST_EMULATED_AVX512)
    if (om_cpu_available(0)->kernels != &om_kernels_avx512 && index-- == 0) {
        return &emulated_avx512;
    }
#endif
    const om_cpu_settings *settings = om_cpu_available(index);
    return settings ? settings->kernels : NULL;
}

const om_int8_kernels *int8_under_test(int index) {
#ifdef __SANITIZE_THREAD__
    if (index > 0) {
        return NULL;
    }
#elif defined(TEST_EMULATED_AVX512)
    extern const om_int8_kernels emulated_avx512_vnni, emulated_int8_amx;
    if (om_int8_available(0) != &om_int8_avx512_vnni && index-- == 0) {
        return &emulated_avx512_vnni;
    }
    if (index-- == 0) {
        return &emulated_int8_amx;
    }
#endif
#ifdef TEST_EMULATED_AVX_VNNI
    extern const om_int8_kernels emulated_avx_vnni;
    if (om_best_isa() >= OM_ISA_AVX2 && !(om_isa_extensions() & OM_AVX_VNNI) && index-- == 0) {
        return &emulated_avx_vnni;
    }
#endif
    return om_int8_available(index);
}

om_cpu_settings bf16_under_test(bool tiles) {
#ifdef TEST_EMULATED_AVX512
    extern const om_bf16_kernels emulated_bf16, emulated_bf16_amx;
    return (om_cpu_settings){.kernels = &emulated_avx512,
                             .bf16 = tiles ? &emulated_bf16_amx : &emulated_bf16};
#else
    om_cpu_settings best = *om_cpu_available(0);
    if (!tiles && best.int8->conv.tile_product) {
        best.int8 = om_int8_available(1);
    }
    const om_cpu_settings *own = om_cpu_with_bf16(&best);
    if (!own) {
        skip();
    }
    return own ? *own : best;
#endif
}

om_cpu_settings crossed_under_test(void) {
    if (!kernels_under_test(0)->crossed) {
        skip();
    }
    return (om_cpu_settings){.kernels = kernels_under_test(0), .has_adders = true};
}

static const char crossed_prefix[] = "crossed_";
static const char bf16_prefix[] = "bf16_";

static bool is_in_bf16(const comparison *test) {
    return test->algorithm && strncmp(test->algorithm, bf16_prefix, strlen(bf16_prefix)) == 0;
}

bf16_name in_bf16(const om_conv_algorithm *algorithm) {
    bf16_name name;
    (void)snprintf(name.text, sizeof name.text, "%s%s", bf16_prefix, algorithm->name);
    return name;
}

/* Returns false past the last. In bf16, the seeds take turns on vectors and on tiles. */
static bool settings_under_test(const comparison *test, const dice *d, int index,
                                om_cpu_settings *settings) {
    if (test->algorithm && strncmp(test->algorithm, crossed_prefix, strlen(crossed_prefix)) == 0) {
        *settings = crossed_under_test();
        settings->algorithm = test->algorithm + strlen(crossed_prefix);
        return index == 0;
    }
    *settings = is_in_bf16(test) ? bf16_under_test(d->seed / 4 % 2)
                                 : (om_cpu_settings){.kernels = kernels_under_test(index)};
    settings->algorithm =
        is_in_bf16(test) ? test->algorithm + strlen(bf16_prefix) : test->algorithm;
    return is_in_bf16(test) ? index == 0 : settings->kernels != NULL;
}

om_function *cpu_function(const comparison *test, const om_cpu_settings *settings, int threads) {
    om_function *function = NULL;
    assert_ok(om_function_create(test->trace, test->user, test->input_count, 1,
                                 OM_DEVICE(.threads = threads), &function));
    function->device.settings = settings;
    return function;
}

static om_tensor *run_reference(const comparison *test, dice *d) {
    om_function *function = NULL;
    om_precision precision = is_in_bf16(test) ? OM_PRECISION_BF16 : OM_PRECISION_F32;
    assert_ok(om_function_create(test->trace, test->user, test->input_count, 1,
                                 OM_DEVICE(.device = "reference", .precision = precision),
                                 &function));
    om_tensor *expected = NULL;
    assert_ok(om_function_run(function, test->inputs, &expected));
    if (expected->shape.rank == 4 && roll(d, 0, 1)) {
        om_tensor *row_major = expected;
        expected = zero_tensor(row_major->shape, OM_NHWC);
        om_tensor_release(row_major);
        assert_ok(om_function_run(function, test->inputs, &expected));
    }
    om_function_destroy(function);
    return expected;
}

static bool uses_algorithm(const om_plan *plan, const comparison *test) {
    char prefix[OM_NAME_BYTES];
    size_t length = (size_t)snprintf(prefix, sizeof prefix, "%s%s_", is_in_bf16(test) ? "" : "f32_",
                                     test->algorithm);
    bool found = false;
    for (int i = 0; i < plan->graph.node_count; i++) {
        const char *kernel = plan->steps[i].kernel;
        found = found || (strncmp(kernel, prefix, length) == 0 && kernel[length] <= '9');
    }
    return found;
}

bool run_poisoned(const comparison *test, om_function *function, om_tensor *output) {
    om_lease lease;
    assert_ok(om_function_lease(function, test->inputs, &output, &lease));
    memset(lease.memory, 0xff, lease.plan->workspace_bytes);
    memset(output->data, 0xff, om_tensor_bytes(output));
    assert_ok(om_lease_run(&lease, test->inputs, &output, NULL));
    bool forced = test->algorithm && uses_algorithm(lease.plan, test);
    om_plan_cache_return(&function->plans, &lease);
    return forced;
}

int compare_on_devices(const comparison *test, dice *d, bool suits_gpu) {
    om_tensor *expected = run_reference(test, d);
    om_tensor *got = zero_tensor(expected->shape, expected->layout);
    int forced = 0;
    om_cpu_settings settings;
    for (int i = 0; settings_under_test(test, d, i, &settings); i++) {
        int threads = roll(d, 1, 4);
        om_function *function = cpu_function(test, &settings, threads);
        forced += run_poisoned(test, function, got);
        om_function_destroy(function);
        double error = relative_error(expected, got);
        if (error > test->tolerance) {
            fail_msg("seed %" PRIu64 ", %s, %s, %d threads, output %s: error %g", d->seed,
                     settings.kernels->isa, test->algorithm ? test->algorithm : "free choice",
                     threads, om_shape_format(&expected->shape).text, error);
        }
    }
    if (!is_in_bf16(test) && is_gpus_turn() && suits_gpu) {
        run_on_gpu(test->trace, test->user, test->input_count, test->inputs, OM_PRECISION_DEFAULT,
                   got);
        if (relative_error(expected, got) > test->tolerance) {
            fail_msg("seed %" PRIu64 ", GPU, output %s: error %g", d->seed,
                     om_shape_format(&expected->shape).text, relative_error(expected, got));
        }
    }
    om_tensor_release(expected);
    om_tensor_release(got);
    return forced;
}

int compare_with_reference(const comparison *test, dice *d) {
    return compare_on_devices(test, d, true);
}
