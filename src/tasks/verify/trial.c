#include "tasks/verify/trial.h"

#include "core/error.h"
#include "core/memory.h"
#include "core/options.h"
#include "core/random.h"
#include "tasks/verify/built_in/cases.h"
#include "tasks/verify/folder.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

OM_ENDS_WITH(om_verify_options, image_size);
OM_ENDS_WITH(om_verify_result, pass);

om_tolerance om_tolerance_of(om_precision precision, const om_verify_options *options) {
    double bound = precision == OM_PRECISION_F16    ? 5e-2
                   : precision == OM_PRECISION_BF16 ? 1e-1
                                                    : 1e-4;
    om_tolerance tolerance = {.floats = {bound, bound}};
    if (options->atol) {
        tolerance.floats.atol = tolerance.integers.atol = *options->atol;
    }
    if (options->rtol) {
        tolerance.floats.rtol = tolerance.integers.rtol = *options->rtol;
    }
    return tolerance;
}

void om_say(char *text, size_t size, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, size, format, arguments);
    va_end(arguments);
    for (; *text; text++) {
        *text = (unsigned char)*text < ' ' ? '?' : *text;
    }
}

om_tensor **om_trial_tensors_new(int count) {
    return om_alloc((size_t)count, sizeof(om_tensor *));
}

void om_trial_tensors_free(om_tensor **list, int count) {
    for (int i = 0; list && i < count; i++) {
        om_tensor_release(list[i]);
    }
    om_free(list);
}

om_status om_verify_precision(const om_verify_case *which, om_precision *precision) {
    if (!which || !precision) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "om_verify_precision: the case or precision is NULL");
    }
    if (which->kind == OM_CASE_BUILT_IN) {
        om_built_in spec;
        OM_TRY(om_find_built_in(which->name, &spec));
        *precision = spec.is_int8 ? OM_PRECISION_INT8 : OM_PRECISION_F32;
        return OM_OK;
    }
    om_model *model = NULL;
    OM_TRY(which->kind == OM_CASE_FOLDER ? om_load_case_model(which->source, NULL, &model)
                                         : om_model_load(which->source, NULL, &model));
    *precision = om_model_describe(model)->precision;
    om_model_destroy(model);
    return OM_OK;
}

static uint64_t key_of(const char *name, uint64_t seed) {
    for (; *name; name++) {
        seed = om_random_bits(seed, (unsigned char)*name);
    }
    return seed;
}

static bool is_bound(const double *bound) {
    return !bound || (isfinite(*bound) && *bound >= 0);
}

static om_status read_options(const om_verify_options *given, om_trial *trial) {
    om_verify_options *options = &trial->options;
    OM_TRY(om_options_read(options, sizeof *options, given));
    OM_TRY(om_options_read(&trial->device, sizeof trial->device, options->device));
    trial->device.size = sizeof trial->device;
    if (!is_bound(options->atol) || !is_bound(options->rtol) || options->batch_size < 0 ||
        options->image_size < 0) {
        return OM_FAIL(OM_ERROR_ARGUMENT,
                       "om_verify_run: tolerances and sizes must be finite, and not negative");
    }
    trial->tolerance = om_tolerance_of(trial->device.precision, options);
    trial->key = key_of(trial->which->name, options->seed);
    return OM_OK;
}

static om_status run_case(const om_verify_case *which, const om_verify_options *options,
                          om_verify_result *result) {
    om_trial trial = {.which = which, .result = result};
    OM_TRY(read_options(options, &trial));
    /* A device that is missing would otherwise pass for a model that is not supported. */
    om_context *opened = NULL;
    om_status status = om_context_create(&trial.device, &opened);
    om_context_destroy(opened);
    bool may_skip = status == OM_OK && which->kind == OM_CASE_FOLDER;
    if (status == OM_OK) {
        status = which->kind == OM_CASE_BUILT_IN ? om_verify_built_in(&trial)
                 : which->kind == OM_CASE_FOLDER ? om_verify_folder(&trial)
                                                 : om_verify_model(&trial);
    }
    if (om_trial_has_failed(&trial)) {
        if (status != OM_OK) {
            OM_SAY(result->cause, "the search for the cause failed: %s", om_last_error());
        }
    } else if (status == OM_OK) {
        result->verdict = OM_VERDICT_PASSED;
    } else {
        OM_SAY(result->message, "%s", om_last_error());
        if (may_skip && status == OM_ERROR_UNSUPPORTED) {
            result->verdict = OM_VERDICT_SKIPPED;
        }
    }
    return OM_OK;
}

om_status om_verify_run(const om_verify_case *which, const om_verify_options *options,
                        om_verify_result *result) {
    if (!which || !result) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "om_verify_run: the case or the result is NULL");
    }
    OM_TRY(om_blame(OM_CHECK_RESULT(om_verify_result, pass, result), "om_verify_run"));
    om_verify_result found = {.size = sizeof found};
    om_status status = run_case(which, options, &found);
    om_result_write(result, &found, sizeof found);
    return status;
}
