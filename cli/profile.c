/* ommat profile */
#include "command.h"
#include "model.h"
#include "output.h"
#include "trace.h"
#include "workload.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

enum { LAYER, OP, KERNEL, SHAPE, TEXT_COLUMNS };

typedef struct row {
    char *text[TEXT_COLUMNS];
    double flops;
    double *samples; /* Milliseconds, one for each run. */
    double ms;       /* Their median. */
} row;

typedef struct profile {
    row *rows;
    size_t count;
    size_t next; /* The row of the step that is reported next. */
    int32_t run, runs;
    json_t *events; /* Of the last run. */
    double total_ms, total_flops, peak_gflops;
} profile;

static text_list excluded;
static const char *trace_file;

static const flag flags[] = {
    {"exclude", "GLOB", "Leave out steps whose layer, op or kernel matches; may be repeated",
     .read = read_repeated, .target = &excluded},
    {"trace", "FILE", "Write the last run's timeline, for Perfetto", .read = read_text,
     .target = &trace_file},
    {0},
};

static bool is_excluded(const om_step_profile *step) {
    for (size_t i = 0; i < excluded.count; i++) {
        const char *glob = excluded.items[i];
        if (fnmatch(glob, step->layer, 0) == 0 || fnmatch(glob, step->op, 0) == 0 ||
            fnmatch(glob, step->kernel, 0) == 0) {
            return true;
        }
    }
    return false;
}

static void add_row(profile *self, const om_step_profile *step) {
    self->rows = allocated(reallocarray(self->rows, self->count + 1, sizeof(row)));
    self->rows[self->count++] = (row){
        .text = {printable(step->layer), printable(step->op), printable(step->kernel),
                 printable(step->shape)},
        .flops = step->flops,
        .samples = allocated(calloc((size_t)self->runs, sizeof(double))),
    };
}

static void record(const om_step_profile *step, void *user) {
    profile *self = user;
    if (is_excluded(step)) {
        return;
    }
    if (self->next == self->count) {
        add_row(self, step);
    }
    self->rows[self->next++].samples[self->run] = step->ms;
    if (self->run == self->runs - 1) {
        trace_append(self->events, step);
    }
}

static om_status measure(profile *self, const workload *work) {
    for (self->run = 0; self->run < self->runs; self->run++) {
        self->next = 0;
        om_status status = om_function_profile(work->function, work->inputs, record, self);
        if (status != OM_OK) {
            return status;
        }
    }
    for (size_t i = 0; i < self->count; i++) {
        row *step = &self->rows[i];
        step->ms = median(step->samples, (size_t)self->runs);
        self->total_ms += step->ms;
        self->total_flops += step->flops;
    }
    return om_cpu_peak(OM_DEVICE(.threads = work->threads), &self->peak_gflops);
}

static double ratio(double part, double whole) {
    return whole > 0 ? part / whole : 0;
}

static double gflops(const row *step) {
    return ratio(step->flops / 1e6, step->ms);
}

static void report_json(const profile *self) {
    for (size_t i = 0; i < self->count; i++) {
        const row *step = &self->rows[i];
        print_json(json_pack("{ss ss ss so sf sf sf sf}", "layer", step->text[LAYER], "op",
                             step->text[OP], "kernel", step->text[KERNEL], "shape",
                             json_loads(step->text[SHAPE], 0, NULL), "ms", step->ms, "share",
                             ratio(step->ms, self->total_ms), "gflops", gflops(step), "peak_share",
                             ratio(gflops(step), self->peak_gflops)));
    }
}

static void print_columns(char *const *text, const int *widths) {
    for (int column = 0; column < TEXT_COLUMNS; column++) {
        printf("%-*s  ", widths[column], text[column]);
    }
}

static void print_row(const profile *self, const row *step, const int *widths) {
    print_columns(step->text, widths);
    printf("%9.3f %5.1f%% %8.1f %6.0f%%\n", step->ms, 100 * ratio(step->ms, self->total_ms),
           gflops(step), 100 * ratio(gflops(step), self->peak_gflops));
}

static void report_text(const profile *self, const workload *work) {
    char *const titles[TEXT_COLUMNS] = {"layer", "op", "kernel", "shape"};
    int widths[TEXT_COLUMNS];
    for (int column = 0; column < TEXT_COLUMNS; column++) {
        widths[column] = (int)strlen(titles[column]);
        for (size_t i = 0; i < self->count; i++) {
            int width = (int)strlen(self->rows[i].text[column]);
            widths[column] = width > widths[column] ? width : widths[column];
        }
    }
    workload_print(work);
    print_columns(titles, widths);
    printf("%9s %6s %8s %7s\n", "ms", "share", "GFLOP/s", "of peak");
    for (size_t i = 0; i < self->count; i++) {
        print_row(self, &self->rows[i], widths);
    }
    row total = {.text = {"total", "", "", ""}, .flops = self->total_flops, .ms = self->total_ms};
    print_row(self, &total, widths);
    printf(
        "The measured peak is %.1f GFLOP/s, in f32. Work is counted by each op's definition, so\n"
        "a kernel that multiplies less, or in int8 or bf16, can pass 100%%.\n",
        self->peak_gflops);
}

static void profile_free(profile *self) {
    for (size_t i = 0; i < self->count; i++) {
        for (int column = 0; column < TEXT_COLUMNS; column++) {
            free(self->rows[i].text[column]);
        }
        free(self->rows[i].samples);
    }
    free(self->rows);
    json_decref(self->events);
}

static int run(const invocation *call) {
    if (trace_file && trace_check(trace_file) != STATUS_OK) {
        return STATUS_FAILURE;
    }
    workload work;
    int status = workload_open(call->operands[0], false, &work);
    profile result = {.runs = work.runs, .events = allocated(json_array())};
    if (status == STATUS_OK) {
        status = workload_status(&work, measure(&result, &work));
    }
    if (status == STATUS_OK && call->json) {
        report_json(&result);
    } else if (status == STATUS_OK) {
        report_text(&result, &work);
    }
    if (status == STATUS_OK && trace_file && flush_output()) {
        status = trace_write(result.events, trace_file);
    }
    profile_free(&result);
    workload_close(&work);
    return status;
}

const command profile_command = {
    .name = "profile",
    .summary = "Times each layer of a model, against this machine's measured peak.",
    .operands = "MODEL",
    .fewest_operands = 1,
    .most_operands = 1,
    .example = "ommat profile resnet50 --threads 1 --exclude 'layer1.*' --trace trace.json",
    .flags = {workload_flags, flags, size_flags, device_flags},
    .run = run,
};
