/* ommat quantize */
#include "clock.h"
#include "command.h"
#include "dataset.h"
#include "inputs.h"
#include "layer_table.h"
#include "model.h"
#include "output.h"
#include "progress.h"
#include "workload.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { FEWEST_RUNS = 5, MOST_RUNS = 100, TIMING_MS = 300 };

static struct {
    text_list calibration, validation, keep_float, force_int8;
    const char *out;
    int method;
    double percentile;
    given_number min_snr;
    int32_t samples;
    uint64_t seed;
    bool no_bias_correction, no_equalization, full_range;
} given = {.method = -1};

/* From OM_CALIBRATE_MIN_MAX on. */
static const char *method_name(int index) {
    return (const char *[]){"min-max", "percentile", "least-error", NULL}[index];
}

static int read_percentile(const flag *self, const char *text) {
    char *end = NULL;
    double value = strtod(text, &end);
    if (*end || !(value > 50 && value <= 100)) {
        return FAIL(STATUS_USAGE,
                    "--%s takes a number above 50, up to 100, such as 99.99, not '%s'", self->name,
                    text);
    }
    *(double *)self->target = value;
    return STATUS_OK;
}

static const flag flags[] = {
    {"calibrate", "DATA", "Images like those that it will see, labelled or not; may be repeated",
     .read = read_repeated, .target = &given.calibration},
    {"out", "PATH", "A folder, a .safetensors file, or an .onnx file in QDQ form",
     .read = read_text, .target = &given.out},
    {"val", "DATA", "Other images, to measure agreement on (default: DATA's val split, or DATA)",
     .read = read_repeated, .target = &given.validation},
    {"samples", "N", "The most images to read of each (default: 200)", .read = read_count,
     .target = &given.samples, .most = 1000000},
    {"seed", "N", "Picks those images, and random weights (default: 0)", .read = read_seed,
     .target = &given.seed},
    {"method", "NAME", "How ranges are chosen: least-error (the default), percentile or min-max",
     .read = read_choice, .target = &given.method, .choices = method_name},
    {"percentile", "P", "Calibrate by this percentile (default: 99.999)", .read = read_percentile,
     .target = &given.percentile},
    {"no-bias-correction", NULL, "Leave biases as they are", .read = read_switch,
     .target = &given.no_bias_correction},
    {"no-equalization", NULL, "Do not scale small channels up", .read = read_switch,
     .target = &given.no_equalization},
    {"full-range", NULL, "Slightly more exact weights, which are slower on AVX2 without VNNI",
     .read = read_switch, .target = &given.full_range},
    {"min-snr", "DB", "Keep the noisiest layers in float until the logits have this (default: 15)",
     .read = read_number, .target = &given.min_snr, .most = 200},
    {"keep-float", "GLOB", "Layers or modules that stay in float; may be repeated",
     .read = read_repeated, .target = &given.keep_float},
    {"force-int8", "GLOB", "Layers or modules that become int8, however noisy; may be repeated",
     .read = read_repeated, .target = &given.force_int8},
    {0},
};

typedef struct job {
    om_dataset *calibration, *validation; /* The second may be NULL. */
    om_model *models[2];                  /* Float, and int8. */
    json_t *layers, *notes;
    om_agreement agreement;
    double ms[2];
} job;

static int check_usage(void) {
    if (given.calibration.count == 0 || !given.out) {
        return FAIL(STATUS_USAGE, "--%s is missing (see ommat quantize --help)",
                    given.calibration.count ? "out" : "calibrate");
    }
    if (given.percentile > 0 && given.method >= 0 && given.method + 1 != OM_CALIBRATE_PERCENTILE) {
        return FAIL(STATUS_USAGE, "--method %s takes no --percentile: leave one of them out",
                    method_name(given.method));
    }
    /* int8 is what it makes, and not how the float model runs. */
    if (settings.device.precision == OM_PRECISION_INT8) {
        settings.device.precision = OM_PRECISION_DEFAULT;
    }
    return STATUS_OK;
}

static int open_data(job *self) {
    const text_list *paths = &given.calibration;
    int status = open_dataset(paths->items, (int)paths->count, OM_SPLIT_TRAIN, &self->calibration);
    paths = given.validation.count ? &given.validation : paths;
    if (status == STATUS_OK &&
        (given.validation.count || om_dataset_describe(self->calibration)->has_validation)) {
        status = open_second_dataset(paths->items, (int)paths->count, OM_SPLIT_VALIDATION,
                                     &self->validation);
    }
    return status;
}

/* Printed last, or the table would push them off the screen. */
static void keep_note(const char *message, void *user) {
    json_array_append_new(((job *)user)->notes, allocated(json_text(message)));
}

static void keep_layer(const om_quantized_layer *layer, void *user) {
    layer_table_add(((job *)user)->layers, layer);
}

static om_status make_and_compare(job *self) {
    const char *keep_float[MAX_REPEATS + 1] = {0};
    const char *force_int8[MAX_REPEATS + 1] = {0};
    memcpy(keep_float, given.keep_float.items, sizeof given.keep_float.items);
    memcpy(force_int8, given.force_int8.items, sizeof given.force_int8.items);
    return om_model_quantize(
        self->models[0], self->calibration, given.out,
        OM_QUANTIZATION(.on_note = keep_note, .on_progress = progress_of_pass,
                        .on_layer = keep_layer, .user = self, .agreement = &self->agreement,
                        .validation = self->validation, .keep_float = keep_float,
                        .force_int8 = force_int8,
                        .min_snr = given.min_snr.given ? &given.min_snr.value : NULL,
                        .percentile = given.percentile, .seed = given.seed,
                        .samples = given.samples, .method = (om_calibration)(given.method + 1),
                        .no_bias_correction = given.no_bias_correction,
                        .no_equalization = given.no_equalization, .full_range = given.full_range),
        &self->models[1]);
}

/* Where shapes depend on contents, the outputs cannot be used again. */
static om_status run_once(om_model *model, om_tensor *image, om_tensor **outputs) {
    const om_model_info *info = om_model_describe(model);
    if (!info->needs_contents) {
        return om_function_run(om_model_function(model), &image, outputs);
    }
    for (int32_t i = 0; i < info->output_count; i++) {
        om_tensor_release(outputs[i]);
    }
    return om_model_run(model, 1, &image, info->output_count, outputs);
}

/* For one image. Comparing has compiled a built-in model for this shape and layout. */
static om_status time_model(om_model *model, double *ms) {
    const om_model_info *info = om_model_describe(model);
    om_tensor *image = NULL;
    om_tensor **outputs = allocated(calloc((size_t)info->output_count, sizeof(om_tensor *)));
    int64_t dims[MOST_DIMS];
    choose_sizes(model, 0, 1, dims);
    om_status status =
        om_tensor_create(4, dims, OM_TENSOR(.layout = info->imported ? OM_NCHW : OM_NHWC), &image);
    double times[MOST_RUNS] = {0};
    size_t runs = 0;
    double end = now_ms() + TIMING_MS;
    while (status == OM_OK && runs < MOST_RUNS && (runs < FEWEST_RUNS || now_ms() < end)) {
        double start = now_ms();
        status = run_once(model, image, outputs);
        times[runs++] = now_ms() - start;
    }
    *ms = runs ? median(times, runs) : 0;
    for (int32_t i = 0; i < info->output_count; i++) {
        om_tensor_release(outputs[i]);
    }
    free(outputs);
    om_tensor_release(image);
    return status;
}

/* A model of random weights has no file. */
static int64_t bytes_of(const om_model *model) {
    const om_model_info *info = om_model_describe(model);
    return info->weights_file ? info->weights_bytes : info->parameters * (int64_t)sizeof(float);
}

static void report_json(const job *self) {
    print_json(json_pack("{so sO sI sI sf sf s{sI so so sb}}", "file",
                         json_text(om_model_describe(self->models[1])->weights_file), "layers",
                         self->layers, "float_bytes", (json_int_t)bytes_of(self->models[0]),
                         "int8_bytes", (json_int_t)bytes_of(self->models[1]), "float_ms",
                         self->ms[0], "int8_ms", self->ms[1], "agreement", "count",
                         (json_int_t)self->agreement.count, "top1",
                         json_figure(self->agreement.top1), "snr", json_figure(self->agreement.snr),
                         "held_out", self->agreement.calibrated == 0));
}

static void report_text(const job *self) {
    const om_agreement *agreement = &self->agreement;
    int threads = settings.device.threads ? settings.device.threads : om_default_threads();
    layer_table_print(self->layers);
    printf("\nsaved      ");
    print_text(om_model_describe(self->models[1])->weights_file, 0);
    printf("\nsize       %.1f MB, from %.1f MB\n", (double)bytes_of(self->models[1]) / 1e6,
           (double)bytes_of(self->models[0]) / 1e6);
    printf("speed      %.2f ms an image, from %.2f ms: %.1f times as fast, on %d thread%s\n",
           self->ms[1], self->ms[0], self->ms[0] / self->ms[1], threads, threads == 1 ? "" : "s");
    if (om_model_describe(self->models[0])->classes) {
        printf("agreement  %.1f%% of top-1 labels, and logits", 100 * agreement->top1);
    } else {
        printf("agreement  the last layers' outputs");
    }
    printf(" at %.1f dB, on %" PRId64 " %s image%s", agreement->snr, agreement->count,
           self->validation ? "validation" : "calibration", agreement->count == 1 ? "" : "s");
    if (self->validation && agreement->calibrated) {
        printf(" (%" PRId64 " also calibrated on)", agreement->calibrated);
    }
    puts(self->validation ? "" : " (--val takes others)");
}

static void report_notes(const job *self, const char *name) {
    (void)flush_output();
    for (size_t i = 0; i < json_array_size(self->notes); i++) {
        complain("%s", json_string_value(json_array_get(self->notes, i)));
    }
    if (!om_model_describe(self->models[0])->weights_file) {
        complain("%s has random weights: the result is for timing only", name);
    }
}

static int run(const invocation *call) {
    job self = {.layers = allocated(json_array()),
                .notes = allocated(json_array()),
                .agreement.size = sizeof(om_agreement)};
    int status = check_usage();
    if (status == STATUS_OK) {
        status = open_data(&self);
    }
    if (status == STATUS_OK) {
        status = open_model(call->operands[0], &given.seed, &self.models[0]);
    }
    if (status == STATUS_OK) {
        status = reading_status(make_and_compare(&self));
    }
    for (int i = 0; status == STATUS_OK && i < 2; i++) {
        status = exit_status(time_model(self.models[i], &self.ms[i]));
    }
    if (status == STATUS_OK) {
        (call->json ? report_json : report_text)(&self);
        report_notes(&self, call->operands[0]);
    }
    json_decref(self.notes);
    json_decref(self.layers);
    om_model_destroy(self.models[1]);
    om_model_destroy(self.models[0]);
    om_dataset_release(self.validation);
    om_dataset_release(self.calibration);
    return finish_reading(status);
}

const command quantize_command = {
    .name = "quantize",
    .summary = "Makes an int8 model: smaller, faster, and nearly as accurate.",
    .operands = "MODEL --calibrate DATA --out PATH",
    .fewest_operands = 1,
    .most_operands = 1,
    .example = "ommat quantize microsoft/resnet-50 --calibrate photos --out resnet-50-int8",
    .flags = {flags, dataset_flags, size_flags, preprocessing_flags, exif_flags, device_flags},
    .takes_architecture = true,
    .run = run,
};
