/* A scan is its steps, one after another. So it has derivatives, and runs on every back end, and
 * each step fuses as any graph does. */
#include "core/error.h"
#include "core/memory.h"
#include "core/options.h"
#include "graph/context.h"
#include "ops/movement.h"

#include <ommat/ops.h>

#include <inttypes.h>
#include <string.h>

OM_ENDS_WITH(om_scan_options, reverse);

enum { MOST_STEPS = 1 << 16, MOST_VALUES = 4096 };

static om_status check_sequences(const om_context *ctx, int count, om_value *const *sequences) {
    for (int i = 0; i < count; i++) {
        OM_TRY(om_resolve_axis(ctx, sequences[i], 0, &(int64_t){0}));
        if (sequences[i]->shape.dims[0] != sequences[0]->shape.dims[0]) {
            return OM_FAIL(OM_ERROR_ARGUMENT, "the sequences %s and %s differ in length",
                           om_shape_format(&sequences[0]->shape).text,
                           om_shape_format(&sequences[i]->shape).text);
        }
    }
    int64_t length = sequences[0]->shape.dims[0];
    return length >= 1 && length <= MOST_STEPS
               ? OM_OK
               : OM_FAIL(OM_ERROR_LIMIT, "a sequence has 1 to %d elements, not %" PRId64,
                         MOST_STEPS, length);
}

static om_status check_options(const om_scan_options *options) {
    if (options->state_count < 0 || options->sequence_count < 1 || options->result_count < 0 ||
        options->sequence_count > MOST_VALUES || options->result_count > MOST_VALUES) {
        return OM_FAIL(OM_ERROR_ARGUMENT,
                       "it takes 1 to %d sequences, and gives at most %d results", MOST_VALUES,
                       MOST_VALUES);
    }
    return OM_OK;
}

om_value *om_stack(om_context *ctx, int count, om_value **values) {
    for (int i = 0; i < count; i++) {
        int64_t dims[OM_MAX_RANK + 1] = {1};
        memcpy(dims + 1, om_value_dims(values[i]), OM_MAX_RANK * sizeof *dims);
        values[i] = om_reshape(ctx, values[i], om_value_rank(values[i]) + 1, dims);
    }
    return om_concat(ctx, count, values, 0);
}

typedef struct scan {
    om_scan_options options;
    om_scan_fn *body;
    void *user;
    om_value **states, *const *sequences, **results;
    int64_t length;
} scan;

/* steps has the values of each result in turn. */
static om_status take_step(om_context *ctx, const scan *own, int64_t at, om_value **slices,
                           om_value **steps) {
    for (int i = 0; i < own->options.sequence_count; i++) {
        const om_shape *shape = &own->sequences[i]->shape;
        slices[i] = om_reshape(ctx, om_slice(ctx, own->sequences[i], 0, at, at + 1, 1),
                               shape->rank - 1, shape->dims + 1);
    }
    for (int i = 0; i < own->options.result_count; i++) {
        own->results[i] = NULL;
    }
    if (om_context_usable(ctx)) {
        own->body(ctx, own->states, slices, own->results, own->user);
    }
    for (int i = 0; om_context_usable(ctx) && i < own->options.result_count; i++) {
        if (!own->results[i]) {
            return OM_FAIL(OM_ERROR_ARGUMENT, "step %" PRId64 " gave no result %d", at, i);
        }
        steps[i * own->length + at] = own->results[i];
    }
    return OM_OK;
}

static om_status run(om_context *ctx, scan *own) {
    const om_scan_options *options = &own->options;
    if (!own->body || !own->sequences || (options->state_count && !own->states) ||
        (options->result_count && !own->results)) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "the body, or a list of values, is NULL");
    }
    OM_TRY(check_options(options));
    OM_TRY(check_sequences(ctx, options->sequence_count, own->sequences));
    int64_t length = own->length = own->sequences[0]->shape.dims[0];
    om_value **slices = om_alloc((size_t)(options->sequence_count + options->result_count * length),
                                 sizeof(om_value *));
    if (!slices) {
        return OM_ERROR_MEMORY;
    }
    om_value **steps = slices + options->sequence_count;
    om_status status = OM_OK;
    for (int64_t step = 0; status == OM_OK && om_context_usable(ctx) && step < length; step++) {
        status = take_step(ctx, own, options->reverse ? length - 1 - step : step, slices, steps);
    }
    for (int i = 0; status == OM_OK && om_context_usable(ctx) && i < options->result_count; i++) {
        own->results[i] = om_stack(ctx, (int)length, steps + i * length);
    }
    om_free((void *)slices);
    return status;
}

void om_scan(om_context *ctx, om_scan_fn *body, void *user, om_value **states,
             om_value *const *sequences, om_value **results, const om_scan_options *options) {
    scan own = {{0}, body, user, states, sequences, results, 0};
    om_status status = om_options_read(&own.options, sizeof own.options, options);
    om_context_accept(ctx, status == OM_OK && om_context_usable(ctx) ? run(ctx, &own) : status,
                      "scan");
    for (int i = 0; !om_context_usable(ctx) && states && i < own.options.state_count; i++) {
        states[i] = NULL;
    }
    for (int i = 0; !om_context_usable(ctx) && results && i < own.options.result_count; i++) {
        results[i] = NULL;
    }
}
