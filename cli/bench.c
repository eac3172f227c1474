/* ommat bench */
#include "command.h"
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

static void report(const workload *work, double ms, bool json) {
    double rate = 1e3 * work->batch / ms;
    double memory = peak_rss_mib();
    if (json) {
        print_json(json_pack("{sf sf so}", "median_ms", ms, "images_per_second", rate,
                             "peak_rss_mb", memory > 0 ? json_real(memory) : json_null()));
        return;
    }
    workload_print(work);
    printf("%.3f ms a batch, %.1f images/s", ms, rate);
    if (memory > 0) {
        printf(", peak memory %.1f MiB", memory);
    }
    putchar('\n');
}

static int run(const invocation *call) {
    workload work;
    int status = workload_open(call->operands[0], eager, &work);
    double *ms = allocated(calloc((size_t)work.runs, sizeof *ms));
    for (int32_t i = 0; status == STATUS_OK && i < work.runs; i++) {
        status = workload_run(&work, &ms[i]);
    }
    if (status == STATUS_OK) {
        report(&work, median(ms, (size_t)work.runs), call->json);
    }
    free(ms);
    workload_close(&work);
    return status;
}

const command bench_command = {
    .name = "bench",
    .summary = "Times a model, or an architecture such as resnet50, on random input.",
    .operands = "MODEL",
    .fewest_operands = 1,
    .most_operands = 1,
    .example = "ommat bench resnet50 --mode train --batch 32",
    .flags = {workload_flags, flags, size_flags, device_flags},
    .run = run,
};
