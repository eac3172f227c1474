#include "workload.h"

#include "model.h"
#include "output.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

/* Long enough for caches to fill and for the processor to reach its working clock rate. */
enum { WARM_UP_MS = 200 };

static int32_t batch = 1;
static int32_t runs = 20;
static uint64_t seed;

const flag workload_flags[] = {
    {"batch", "N", "Images in each run (default: 1)", .read = read_count, .target = &batch,
     .most = 4096},
    {"runs", "N", "Timed runs, after the warm-up (default: 20)", .read = read_count,
     .target = &runs, .most = 100000},
    {"seed", "N", "Of the input and of random weights (default: 0)", .read = read_seed,
     .target = &seed},
    {0},
};

static double now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

int workload_status(const workload *work, om_status status) {
    if (status == OM_OK) {
        return STATUS_OK;
    }
    char *cause = allocated(strdup(om_last_error())); /* It lasts only until the next call. */
    const om_model_info *info = om_model_describe(work->model);
    complain("%s, input [%d, %d, %d, %d]: %s", work->model_name, work->batch, info->channels,
             info->height, info->width, cause);
    free(cause);
    return STATUS_FAILURE;
}

int workload_run(workload *work, double *ms) {
    double start = now_ms();
    om_status status = om_function_run(om_model_function(work->model), &work->input, &work->output);
    *ms = now_ms() - start;
    return workload_status(work, status);
}

/* Uniform over about the range of a normalized photo. */
static void fill_randomly(om_tensor *tensor) {
    unsigned short state[3] = {(unsigned short)seed, (unsigned short)(seed >> 16),
                               (unsigned short)((seed >> 32) ^ (seed >> 48))};
    float *values = om_tensor_data(tensor);
    for (size_t i = 0, count = om_tensor_count(tensor); i < count; i++) {
        values[i] = (float)(4 * erand48(state) - 2);
    }
}

static int warm_up(workload *work) {
    double ms = 0;
    int status = workload_run(work, &ms); /* This one compiles, so its time does not count. */
    double end = now_ms() + WARM_UP_MS;
    while (status == STATUS_OK && now_ms() < end) {
        status = workload_run(work, &ms);
    }
    return status;
}

int workload_open(const char *model_name, workload *work) {
    int32_t threads = settings.device.threads ? settings.device.threads : om_default_threads();
    *work = (workload){.model_name = model_name, .batch = batch, .runs = runs, .threads = threads};
    int status = open_model(model_name, &seed, &work->model);
    if (status != STATUS_OK) {
        return status;
    }
    const om_model_info *info = om_model_describe(work->model);
    const int64_t dims[] = {batch, info->channels, info->height, info->width};
    status = workload_status(work, om_tensor_create(4, dims, NULL, &work->input));
    if (status != STATUS_OK) {
        return status;
    }
    fill_randomly(work->input);
    return warm_up(work);
}

void workload_close(workload *work) {
    om_tensor_release(work->output);
    om_tensor_release(work->input);
    om_model_destroy(work->model);
}

void workload_print(const workload *work) {
    const om_model_info *info = om_model_describe(work->model);
    printf("%s, input [%d, %d, %d, %d], f32, %s, %d thread%s, median of %d run%s\n",
           info->architecture, work->batch, info->channels, info->height, info->width,
           settings.device.device, work->threads, work->threads == 1 ? "" : "s", work->runs,
           work->runs == 1 ? "" : "s");
}

static int ascending(const void *left, const void *right) {
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

double median(double *values, size_t count) {
    qsort(values, count, sizeof *values, ascending);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}
