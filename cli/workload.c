#include "workload.h"

#include "clock.h"
#include "inputs.h"
#include "model.h"
#include "output.h"

#include <stdlib.h>
#include <string.h>

/* Long enough for caches to fill and for the processor to reach its working clock rate. */
enum { WARM_UP_MS = 200 };

enum { INFER, TRAIN, HVP, MODES };

static const struct {
    const char *name;
    om_trace_fn *step;
    int32_t runs;
} modes[MODES] = {
    [INFER] = {"infer", inference_step, 20},
    [TRAIN] = {"train", training_step, 5},
    [HVP] = {"hvp", hvp_step, 5},
};

static const char *mode_name(int index) {
    return index < MODES ? modes[index].name : NULL;
}

static const char *hvp_form_name(int index) {
    static const char *const names[] = {[OM_FORWARD_OVER_REVERSE] = "forward-over-reverse",
                                        [OM_REVERSE_OVER_REVERSE] = "reverse-over-reverse",
                                        [OM_REVERSE_OVER_FORWARD] = "reverse-over-forward",
                                        NULL};
    return names[index];
}

static int mode = INFER;
static int hvp_form = -1; /* Unless it is given. */
static bool recompute;
static int32_t batch;
static int32_t runs;
static uint64_t seed;
static text_list photos;

const flag workload_flags[] = {
    {"mode", "MODE", "infer (the default), train, or hvp: a Hessian-vector product",
     .read = read_choice, .target = &mode, .choices = mode_name},
    {"hvp-form", "FORM",
     "forward-over-reverse (the default), reverse-over-reverse or reverse-over-forward",
     .read = read_choice, .target = &hvp_form, .choices = hvp_form_name},
    {"recompute", NULL, "Save memory by computing activations twice", .read = read_switch,
     .target = &recompute},
    {"batch", "N", "Images in each run (default: 1, unless the model fixes it)", .read = read_count,
     .target = &batch, .most = 4096},
    {"photo", "FILE", "An image to feed in place of noise; may be repeated, to fill a batch",
     .read = read_repeated, .target = &photos},
    {"runs", "N", "Timed runs, after the warm-up (default: 20 to infer, otherwise 5)",
     .read = read_count, .target = &runs, .most = 100000},
    {"seed", "N", "Of the input and of random weights (default: 0)", .read = read_seed,
     .target = &seed},
    {0},
};

int workload_status(const workload *work, om_status status) {
    if (status == OM_OK) {
        return STATUS_OK;
    }
    /* The last error lasts only until the next call. */
    char *cause = allocated(strdup(work->ctx ? om_context_error(work->ctx) : om_last_error()));
    complain("%s, input %s: %s", work->model_name, work->input_words.text, cause);
    free(cause);
    return STATUS_FAILURE;
}

static om_status run_eagerly(workload *work) {
    om_scope_open(work->ctx);
    for (int i = 0; i < work->input_count; i++) {
        work->values[i] = om_constant(work->ctx, work->inputs[i]);
    }
    modes[mode].step(work->ctx, work->values, work->values + work->input_count, &work->setup);
    om_scope_close(work->ctx);
    return om_context_status(work->ctx);
}

/* The sizes of the outputs are not known beforehand. */
static om_status run_whole_model(workload *work) {
    for (int i = 0; i < work->output_count; i++) {
        om_tensor_release(work->outputs[i]);
    }
    return om_model_run(work->model, work->input_count, work->inputs, work->output_count,
                        work->outputs);
}

static int workload_run(workload *work, double *ms) {
    double start = now_ms();
    om_status status = work->ctx ? run_eagerly(work)
                       : om_model_describe(work->model)->needs_contents
                           ? run_whole_model(work)
                           : om_function_run(work->function, work->inputs, work->outputs);
    *ms = now_ms() - start;
    return workload_status(work, status);
}

int workload_time(workload *work, double *median_ms) {
    double *ms = allocated(calloc((size_t)work->runs, sizeof *ms));
    int status = STATUS_OK;
    for (int32_t i = 0; status == STATUS_OK && i < work->runs; i++) {
        status = workload_run(work, &ms[i]);
    }
    *median_ms = median(ms, (size_t)work->runs);
    free(ms);
    return status;
}

/* Adds an input, uniform from low to below high. */
static om_status add_input(workload *work, int rank, const int64_t *dims, om_dtype dtype,
                           double low, double high) {
    uint64_t own_seed = seed ^ (uint64_t)work->input_count << 32;
    om_tensor **tensor = &work->inputs[work->input_count++];
    om_status status = om_tensor_create(rank, dims, OM_TENSOR(.dtype = dtype), tensor);
    if (status == OM_OK) {
        fill_uniform(*tensor, own_seed, low, high);
    }
    return status;
}

/* Floats are as in a normalized photo. Integers may be indices, so they are 0 or 1. */
static om_status add_model_input(workload *work, int32_t index, const int64_t *dims) {
    const om_port_info *port = om_model_input(work->model, index);
    bool pixels = strcmp(port->type, "u8") == 0;
    return add_input(work, port->rank, dims, port->dtype, port->dtype == OM_F32 ? -2 : 0,
                     pixels ? 256 : 2);
}

static om_status make_inputs(workload *work) {
    const om_model_info *info = om_model_describe(work->model);
    int64_t dims[MOST_DIMS] = {work->batch, info->channels, info->height, info->width};
    om_status status = OM_OK;
    for (int32_t i = 0; status == OM_OK && i < info->input_count; i++) {
        if (mode == INFER) {
            choose_sizes(work->model, i, work->batch, dims);
        }
        if (i == 0) {
            work->input_words = shape_in_words(om_model_input(work->model, 0)->rank, dims);
        }
        status = add_model_input(work, i, dims);
    }
    if (status == OM_OK && mode != INFER) {
        status = add_input(work, 1, dims, OM_I64, 0, info->classes);
    }
    for (int i = 0; status == OM_OK && mode == HVP && om_module_parameter(work->setup.net, i);
         i++) {
        const om_parameter *parameter = om_module_parameter(work->setup.net, i);
        if (parameter->trainable) {
            status = add_input(work, om_tensor_rank(parameter->tensor),
                               om_tensor_dims(parameter->tensor), OM_F32, -1, 1);
        }
    }
    return status;
}

static om_status prepare(workload *work, bool eager) {
    step_setup *setup = &work->setup;
    *setup =
        (step_setup){.model = work->model,
                     .net = om_model_module(work->model),
                     .hvp_form = hvp_form < 0 ? OM_FORWARD_OVER_REVERSE : (om_hvp_form)hvp_form,
                     .recompute = recompute};
    size_t vectors = mode == HVP ? (size_t)om_module_trainable_count(setup->net) : 0;
    const om_model_info *info = om_model_describe(work->model);
    size_t inputs = (size_t)info->input_count + 1 + vectors; /* With the labels. */
    size_t outputs = (size_t)info->output_count + vectors;
    work->inputs = allocated(calloc(inputs, sizeof(om_tensor *)));
    work->outputs = allocated(calloc(outputs, sizeof(om_tensor *)));
    work->values = allocated(calloc(inputs + outputs, sizeof(om_value *)));
    work->output_count = (int)outputs;
    om_status status = make_inputs(work);
    if (status == OM_OK && mode == TRAIN) {
        /* The rate is small enough for any number of steps on one batch to stay finite. */
        status = om_sgd_create(setup->net, 1e-4, OM_SGD(.momentum = 0.9, .weight_decay = 1e-4),
                               &setup->optimizer);
    }
    if (status != OM_OK) {
        return status;
    }
    if (mode == INFER && !eager) {
        work->function = om_model_compiled_part(work->model);
        return OM_OK;
    }
    return eager ? om_context_create(&settings.device, &work->ctx)
                 : om_function_create(modes[mode].step, setup, work->input_count,
                                      work->output_count, &settings.device, &work->function);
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

static int check_photos(const workload *work) {
    if (!om_model_describe(work->model)->channels) {
        return FAIL(STATUS_FAILURE,
                    "%s takes no images: --photo needs a model whose only input is a batch of "
                    "float images, with 1 or 3 channels",
                    work->model_name);
    }
    if (photos.count > (size_t)work->batch) {
        return FAIL(STATUS_USAGE,
                    "%zu photos do not fit a batch of %d: give fewer, or a larger --batch",
                    photos.count, work->batch);
    }
    return STATUS_OK;
}

int workload_open(const char *model_name, bool eager, workload *work) {
    int32_t threads = settings.device.threads ? settings.device.threads : om_default_threads();
    *work = (workload){
        .model_name = model_name, .runs = runs ? runs : modes[mode].runs, .threads = threads};
    if (hvp_form >= 0 && mode != HVP) {
        return FAIL(STATUS_USAGE, "--hvp-form needs --mode hvp");
    }
    if (recompute && (mode == INFER || eager)) {
        return FAIL(STATUS_USAGE, "--recompute needs --mode train or hvp, without --eager");
    }
    int status = open_model(model_name, &seed, &work->model);
    if (status == STATUS_OK && mode != INFER) {
        status = require_float(work->model);
    }
    if (status == STATUS_OK) {
        status = choose_batch(work->model, model_name, batch, &work->batch);
    }
    if (status == STATUS_OK && photos.count > 0) {
        status = check_photos(work);
    }
    if (status == STATUS_OK) {
        status = workload_status(work, prepare(work, eager));
    }
    if (status == STATUS_OK && photos.count > 0) {
        status = fill_with_photos(work->inputs[0], work->model, &photos);
    }
    return status == STATUS_OK ? warm_up(work) : status;
}

static void release_all(om_tensor **tensors, int count) {
    for (int i = 0; i < count; i++) {
        om_tensor_release(tensors[i]);
    }
    free(tensors);
}

void workload_close(workload *work) {
    om_function_destroy(mode == INFER ? NULL : work->function); /* That one is the model's. */
    om_context_destroy(work->ctx);
    om_optimizer_destroy(work->setup.optimizer);
    release_all(work->outputs, work->output_count);
    release_all(work->inputs, work->input_count);
    free(work->values);
    om_model_destroy(work->model);
}

int workload_require_function(const workload *work) {
    return workload_status(
        work, work->function || om_model_compiled_part(work->model) ? OM_OK : OM_ERROR_UNSUPPORTED);
}

void workload_print(const workload *work) {
    const om_model_info *info = om_model_describe(work->model);
    print_text(info->architecture, 0);
    printf(", %s%s%s%s%s, ", modes[mode].name, mode == HVP ? " " : "",
           mode == HVP ? hvp_form_name((int)work->setup.hvp_form) : "", work->ctx ? ", eager" : "",
           recompute ? ", recomputing" : "");
    const char *precision = om_precision_name(settings.device.precision);
    bool is_mixed = precision && info->precision == OM_PRECISION_INT8 &&
                    settings.device.precision != OM_PRECISION_INT8;
    printf("input %s%s, %s%s, %s, %d thread%s, median of %d run%s\n", work->input_words.text,
           photos.count > 0        ? " of photos"
           : info->input_count > 1 ? " and others"
                                   : "",
           is_mixed ? "int8 with any float layers in " : "",
           precision ? precision : om_precision_name(info->precision), settings.device.device,
           work->threads, work->threads == 1 ? "" : "s", work->runs, work->runs == 1 ? "" : "s");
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
