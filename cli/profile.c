/* ommat profile */
#include "command.h"
#include "counting.h"
#include "model.h"
#include "output.h"
#include "output_file.h"
#include "trace.h"
#include "workload.h"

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
    tally steps;
    double wall_ms, total_ms, total_flops;
    double peak_gflops; /* 0 on a GPU. */
} profile;

static const char *trace_file;

static const flag flags[] = {
    {"trace", "FILE", "Write the last run's timeline, for Perfetto", .read = read_text,
     .target = &trace_file},
    {0},
};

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
    if (!tally_add(&self->steps, step)) {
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
    return uses_gpu() ? OM_OK
                      : om_cpu_peak(OM_DEVICE(.threads = work->threads), &self->peak_gflops);
}

static double ratio(double part, double whole) {
    return whole > 0 ? part / whole : 0;
}

static double gflops(const row *step) {
    return ratio(step->flops / 1e6, step->ms);
}

static void print_tally(const profile *self, FILE *stream) {
    fprintf(stream, "A whole run takes %.3f ms. ", self->wall_ms);
    tally_print(stream, &self->steps, self->runs);
}

static void report_json(const profile *self) {
    for (size_t i = 0; i < self->count; i++) {
        const row *step = &self->rows[i];
        print_json(json_pack(
            "{ss ss ss so sf sf sf so}", "layer", step->text[LAYER], "op", step->text[OP], "kernel",
            step->text[KERNEL], "shape", json_loads(step->text[SHAPE], 0, NULL), "ms", step->ms,
            "share", ratio(step->ms, self->total_ms), "gflops", gflops(step), "peak_share",
            uses_gpu() ? json_null() : json_real(ratio(gflops(step), self->peak_gflops))));
    }
    if (counting_has_preset()) {
        print_tally(self, stderr);
    }
}

static void print_columns(char *const *text, const int *widths) {
    for (int column = 0; column < TEXT_COLUMNS; column++) {
        printf("%-*s  ", widths[column], text[column]);
    }
}

static void print_row(const profile *self, const row *step, const int *widths) {
    print_columns(step->text, widths);
    printf("%9.3f %5.1f%% %8.1f", step->ms, 100 * ratio(step->ms, self->total_ms), gflops(step));
    if (!uses_gpu()) {
        printf(" %6.0f%%", 100 * ratio(gflops(step), self->peak_gflops));
    }
    putchar('\n');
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
    printf("%9s %6s %8s%s\n", "ms", "share", "GFLOP/s", uses_gpu() ? "" : " of peak");
    for (size_t i = 0; i < self->count; i++) {
        print_row(self, &self->rows[i], widths);
    }
    row total = {.text = {"total", "", "", ""}, .flops = self->total_flops, .ms = self->total_ms};
    print_row(self, &total, widths);
    print_tally(self, stdout);
    if (!uses_gpu()) {
        printf("The measured peak is %.1f GFLOP/s, in f32. Work is counted by each op's "
               "definition, so\n"
               "a kernel that multiplies less, or in int8 or bf16, can pass 100%%.\n",
               self->peak_gflops);
    }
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
    json_decref(self->steps.left_out);
}

static int run(const invocation *call) {
    if (trace_file && check_writable(trace_file) != STATUS_OK) {
        return STATUS_FAILURE;
    }
    workload work;
    int status = workload_open(call->operands[0], false, &work);
    profile result = {.runs = work.runs, .events = allocated(json_array())};
    if (status == STATUS_OK) {
        status = workload_require_function(&work);
    }
    if (status == STATUS_OK) {
        status = workload_time(&work, &result.wall_ms);
    }
    if (status == STATUS_OK) {
        status = workload_status(&work, measure(&result, &work));
    }
    if (status == STATUS_OK && call->json) {
        report_json(&result);
    } else if (status == STATUS_OK) {
        report_text(&result, &work);
    }
    if (status == STATUS_OK && om_model_describe(work.model)->needs_contents && flush_output()) {
        complain("the model's last ops, whose shapes depend on its data, are in a whole run's "
                 "time, but are no steps");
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
    .summary = "Times each layer of a model, or on a GPU each shader.",
    .operands = "MODEL",
    .fewest_operands = 1,
    .most_operands = 1,
    .example = "ommat profile resnet50 --threads 1 --exclude 'layer1.*' --trace trace.json",
    .flags = {workload_flags, counting_flags, flags, size_flags, device_flags},
    .takes_architecture = true,
    .run = run,
};
