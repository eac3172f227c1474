/* ommat curvature */
#include "command.h"
#include "dataset.h"
#include "model.h"
#include "output.h"
#include "progress.h"
#include "ranks.h"

#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <libgen.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { RUNNING, BATCH, USUAL_DENSITY_PROBES = 4, SECONDS_BETWEEN_LINES = 30 };

static const char *statistics_name(int index) {
    return (const char *[]){[RUNNING] = "running", [BATCH] = "batch", NULL}[index];
}

static om_curvature_options options = {.size = sizeof options, .top = 5};
static text_list data, parameters;
static const char *plot;
static int statistics = RUNNING;
static int32_t memory_mb;
static given_number tolerance;
static bool list_samples;

static const flag flags[] = {
    {"data", "DATA", "Labelled images; of data with splits, the training one",
     .read = read_repeated, .target = &data},
    {"top", "K", "Eigenvalues to find, from the most positive down (default: 5)",
     .read = read_count, .target = &options.top, .most = 200},
    {"plot", "FILE.svg", "Measure the spectral density too, and draw it", .read = read_text,
     .target = &plot},
    {"samples", "N", "Images to use (default: 32 at 224x224, and more of smaller ones)",
     .read = read_count, .target = &options.samples, .most = INT32_MAX},
    {"batch", "N", "Images at a time (default: 16)", .read = read_count,
     .target = &options.batch_size, .most = 4096},
    {"batch-norm", "MODE", "Its statistics: running (the default), or batch, as in training",
     .read = read_choice, .target = &statistics, .choices = statistics_name},
    {"parameters", "GLOB", "Only these parameters, such as 'layer4.*'; may be repeated",
     .read = read_repeated, .target = &parameters},
    {"tolerance", "X", "The residual to reach, as a share of its eigenvalue (default: 0.001)",
     .read = read_positive, .target = &tolerance, .most = 1},
    {"max-steps", "N", "The most products for eigenvalues (default: 100 + 20 K)",
     .read = read_count, .target = &options.max_steps, .most = 1000000},
    {"probes", "N", "Random vectors for the trace (default: 16; more if products are cheap)",
     .read = read_count, .target = &options.probes, .most = 100000},
    {"density-probes", "N", "Random vectors for the plot (default: 4)", .read = read_count,
     .target = &options.density_probes, .most = 1000},
    {"density-steps", "N", "Products for each of those (default: 24)", .read = read_count,
     .target = &options.density_steps, .most = 1000},
    {"memory", "MIB", "For Lanczos vectors, and again for samples and activations (default: 2048)",
     .read = read_count, .target = &memory_mb, .most = INT32_MAX},
    {"seed", "N", "Of the choice of samples and of random vectors (default: 0)", .read = read_seed,
     .target = &options.seed},
    {"list-samples", NULL, "Name the samples too, in order of use", .read = read_switch,
     .target = &list_samples},
    {0},
};

typedef struct run_clock {
    time_t start, last_line; /* start is the end of the first batch, which also compiles. */
} run_clock;

/* A log gets a line now and then, since nothing else is printed for minutes. */
static bool on_progress(const om_curvature_progress *progress, void *user) {
    run_clock *times = user;
    time_t now = time(NULL);
    *times = times->start ? *times : (run_clock){now, now};
    int product = (int)ceil(progress->products);
    char figures[80];
    if (progress->planned > 0) {
        long left =
            lround(difftime(now, times->start) * (progress->planned / progress->products - 1));
        snprintf(figures, sizeof figures, "product %d of %d, %ld:%02ld:%02ld left", product,
                 progress->planned, left / 3600, left / 60 % 60, left % 60);
    } else if (isfinite(progress->residual)) {
        snprintf(figures, sizeof figures, "product %d, relative residual %.2g", product,
                 progress->residual);
    } else {
        snprintf(figures, sizeof figures, "product %d", product);
    }
    const char *stage = progress->planned == 0 ? "eigenvalues" : plot ? "trace, density" : "trace";
    progress_show(stage, progress->planned > 0 ? progress->products / progress->planned : -1,
                  figures);
    if (!isatty(STDERR_FILENO) && difftime(now, times->last_line) >= SECONDS_BETWEEN_LINES) {
        complain("%s: %s", stage, figures);
        times->last_line = now;
    }
    return true;
}

static json_t *json_numbers(const double *numbers, int64_t count) {
    json_t *list = allocated(json_array());
    for (int64_t i = 0; i < count; i++) {
        json_array_append_new(list, allocated(json_real(numbers[i])));
    }
    return list;
}

static void report_json(const om_curvature_info *info) {
    json_t *result = allocated(json_pack(
        "{so so sb sf sf sf sf si sI sI ss sI sf si sI}", "eigenvalues",
        json_numbers(info->eigenvalues, info->count), "residuals",
        json_numbers(info->residuals, info->count), "converged", info->converged, "lowest",
        info->lowest, "lowest_residual", info->lowest_residual, "trace", info->trace, "trace_error",
        info->trace_error, "probes", info->probes, "samples", (json_int_t)info->samples, "batch",
        (json_int_t)info->batch, "batch_norm", statistics_name(statistics), "parameters",
        (json_int_t)info->parameters, "loss", info->loss, "products", info->products,
        "vector_bytes", (json_int_t)info->vector_bytes));
    if (plot) {
        int64_t count = (int64_t)info->density_probes * info->density_steps;
        json_object_set_new(result, "density",
                            allocated(json_pack("{si so so}", "probes", info->density_probes,
                                                "nodes", json_numbers(info->nodes, count),
                                                "weights", json_numbers(info->weights, count))));
    }
    if (list_samples) {
        json_t *names = allocated(json_array());
        for (int64_t i = 0; i < info->samples; i++) {
            json_array_append_new(names, json_text(info->sample_names[i]));
        }
        json_object_set_new(result, "sample_names", names);
    }
    print_json(result);
}

static void report_text(const om_curvature_info *info) {
    printf("Hessian of the mean cross-entropy (%.4g) in %" PRId64 " parameters\n", info->loss,
           info->parameters);
    printf("%" PRId64 " sample%s in batches of %" PRId64 "; batch norm uses %s statistics\n\n",
           info->samples, info->samples == 1 ? "" : "s", info->batch,
           statistics == BATCH ? "each batch's" : "its running");
    puts("Eigenvalues from the most positive down, +- Ritz residual");
    for (int32_t i = 0; i < info->count; i++) {
        printf("  %-8d%12.6g +- %.2g\n", i + 1, info->eigenvalues[i], info->residuals[i]);
    }
    printf("  %-8s%12.6g +- %.2g (an upper bound, not refined)\n", "lowest", info->lowest,
           info->lowest_residual);
    printf("\n%-10s%12.6g +- %.2g (standard error of %d probes)\n\n", "Trace", info->trace,
           info->trace_error, info->probes);
    puts("The error bars cover the solver and the probes, not the choice of samples.");
    printf("%d Hessian-vector products; %.1f MiB of Lanczos vectors\n", info->products,
           (double)info->vector_bytes / (1 << 20));
    for (int64_t i = 0; list_samples && i < info->samples; i++) {
        print_text(info->sample_names[i], 0);
        putchar('\n');
    }
}

static int check_usage(void) {
    if (data.count == 0) {
        return FAIL(STATUS_USAGE, "--data is missing (see ommat curvature --help)");
    }
    if (plot && fnmatch("*.svg", plot, FNM_CASEFOLD) != 0) {
        return FAIL(STATUS_USAGE, "--plot writes SVG, so its name must end in .svg");
    }
    if (!plot && (options.density_probes || options.density_steps)) {
        return FAIL(STATUS_USAGE, "--density-probes and --density-steps need --plot");
    }
    if (options.probes == 1 || options.density_probes == 1) {
        return FAIL(STATUS_USAGE, "a standard error needs at least 2 probes");
    }
    if (options.max_steps && options.max_steps < options.top) {
        return FAIL(STATUS_USAGE, "--max-steps must be at least %d, as --top is", options.top);
    }
    return STATUS_OK;
}

/* Finding out after the run would waste minutes. A plot replaces its path, and so needs a folder to
 * write in. */
static int check_plot(void) {
    char *copy = allocated(strdup(plot));
    struct stat entry;
    bool is_special = stat(plot, &entry) == 0 && !S_ISREG(entry.st_mode);
    const char *cause = is_special                           ? "not a plain file"
                        : access(dirname(copy), W_OK | X_OK) ? strerror(errno)
                                                             : NULL;
    free(copy);
    return cause ? FAIL(STATUS_FAILURE, "cannot write %s: %s", plot, cause) : STATUS_OK;
}

static int choose_parameters(om_module *net) {
    om_status status = parameters.count > 0 ? om_module_freeze(net, "*", true) : OM_OK;
    for (size_t i = 0; status == OM_OK && i < parameters.count; i++) {
        status = om_module_freeze(net, parameters.items[i], false);
    }
    return exit_status(status);
}

static int measure(om_model *model, om_dataset *dataset, bool json) {
    static run_clock times;
    options.mode = statistics == BATCH ? OM_PROBE : OM_EVALUATE;
    options.memory_bytes = (int64_t)memory_mb << 20;
    if (plot && !options.density_probes) {
        options.density_probes = USUAL_DENSITY_PROBES;
    }
    options.tolerance = tolerance.value;
    options.on_note = print_note;
    options.on_progress = on_progress;
    options.user = &times;
    options.group = group;
    om_curvature *curvature = NULL;
    om_status measured = om_model_curvature(model, dataset, &options, &curvature);
    progress_erase();
    if (measured == OM_ERROR_MEMORY) {
        return FAIL(STATUS_FAILURE, "%s; a lower --memory or --batch takes less", om_last_error());
    }
    if (measured != OM_OK) {
        return exit_status(measured);
    }
    const om_curvature_info *info = om_curvature_describe(curvature);
    if (!info->converged) {
        complain("the eigenvalues did not reach the tolerance: raise --max-steps or --memory");
    }
    (json ? report_json : report_text)(info);
    int status =
        plot && is_first_rank() ? exit_status(om_curvature_plot(curvature, plot)) : STATUS_OK;
    om_curvature_destroy(curvature);
    return status;
}

static int run(const invocation *call) {
    om_model *model = NULL;
    om_dataset *dataset = NULL;
    int status = check_usage();
    if (status == STATUS_OK && plot && is_first_rank()) {
        status = check_plot();
    }
    if (status == STATUS_OK) {
        status = open_model(call->operands[0], NULL, &model);
    }
    if (status == STATUS_OK) {
        status = require_float(model);
    }
    if (status == STATUS_OK) {
        status = choose_parameters(om_model_module(model));
    }
    if (status == STATUS_OK) {
        status = open_dataset(data.items, (int)data.count, OM_SPLIT_TRAIN, &dataset);
    }
    if (status == STATUS_OK) {
        status = measure(model, dataset, call->json);
    }
    om_dataset_release(dataset);
    om_model_destroy(model);
    return finish_reading(status);
}

const command curvature_command = {
    .name = "curvature",
    .summary = "Finds the top eigenvalues, trace and spectral density of a model's Hessian.",
    .operands = "MODEL --data DATA",
    .fewest_operands = 1,
    .most_operands = 1,
    .example = "ommat curvature my-model --data photos --top 3 --plot density.svg",
    .flags = {flags, dataset_flags, size_flags, preprocessing_flags, exif_flags, device_flags},
    .spreads = true,
    .run = run,
};
