/* ommat bench */
#include "command.h"
#include "counting.h"
#include "model.h"
#include "output.h"
#include "workload.h"

#include <stdlib.h>
#include <string.h>

static bool eager;

static const flag flags[] = {
    {"eager", NULL, "Run op by op, without compiling", .read = read_switch, .target = &eager},
    {0},
};

/* Returns 0 without /proc. getrusage will not do: its peak survives exec, so it may be that of
 * the process that started this one. */
static double peak_rss_mib(void) {
    static const char key[] = "VmHWM:";
    double kib = 0;
    FILE *status = fopen("/proc/self/status", "r");
    if (status) {
        char line[256];
        while (fgets(line, sizeof line, status)) {
            if (strncmp(line, key, strlen(key)) == 0) {
                kib = strtod(line + strlen(key), NULL);
            }
        }
        fclose(status);
    }
    return kib / 1024;
}

static void report(const workload *work, double ms, const tally *steps, bool json) {
    double rate = 1e3 * work->batch / ms;
    double memory = peak_rss_mib();
    if (json) {
        json_t *result = allocated(
            json_pack("{sf sf so}", "median_ms", ms, "images_per_second", rate, "peak_rss_bytes",
                      memory > 0 ? json_integer((json_int_t)(memory * (1 << 20))) : json_null()));
        if (steps) {
            json_object_set_new(result, "counted_ms", json_real(steps->counted_ms / work->runs));
            json_object_set_new(result, "left_out_ms", json_real(steps->left_out_ms / work->runs));
            json_object_set_new(result, "left_out", tally_names(steps));
        }
        print_json(result);
        return;
    }
    workload_print(work);
    printf("%.3f ms a batch, %.1f images/s", ms, rate);
    if (memory > 0) {
        printf(", peak memory %.1f MiB", memory);
    }
    putchar('\n');
    if (steps) {
        tally_print(stdout, steps, work->runs);
    }
}

static bool gpu_has_timestamps(void) {
    const char *number = strchr(settings.device.device, ':');
    const om_gpu_info *gpu =
        uses_gpu() ? om_gpu_describe(number ? (int)strtol(number + 1, NULL, 10) : 0) : NULL;
    return gpu && gpu->timestamps;
}

static void count_step(const om_step_profile *step, void *steps) {
    tally_add(steps, step);
}

static int run(const invocation *call) {
    if (eager && counting_is_asked_for()) {
        return FAIL(STATUS_USAGE, "--count and --exclude need a compiled run, without --eager");
    }
    bool by_steps = counting_is_asked_for() || (!eager && gpu_has_timestamps());
    workload work;
    double ms = 0;
    tally steps = {0};
    int status = workload_open(call->operands[0], eager, &work);
    if (status == STATUS_OK) {
        status = workload_time(&work, &ms);
    }
    if (status == STATUS_OK && counting_is_asked_for()) {
        status = workload_require_function(&work);
    }
    by_steps = by_steps && work.function;
    for (int32_t i = 0; status == STATUS_OK && by_steps && i < work.runs; i++) {
        status = workload_status(
            &work, om_function_profile(work.function, work.inputs, count_step, &steps));
    }
    if (status == STATUS_OK) {
        report(&work, ms, by_steps ? &steps : NULL, call->json);
    }
    json_decref(steps.left_out);
    workload_close(&work);
    return status;
}

const command bench_command = {
    .name = "bench",
    .summary = "Times a model, or an architecture such as resnet50, on noise or photos.",
    .operands = "MODEL",
    .fewest_operands = 1,
    .most_operands = 1,
    .example = "ommat bench resnet50 --mode train --batch 32",
    .flags = {workload_flags, flags, counting_flags, size_flags, device_flags},
    .takes_architecture = true,
    .run = run,
};
