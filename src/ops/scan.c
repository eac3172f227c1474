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

static om_status read_options(const om_scan_options *given, om_scan_options *options) {
    OM_TRY(om_options_read(options, sizeof *options, given));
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

void om_scan(om_context *ctx, om_scan_fn *body, void *user, om_value **states,
             om_value *const *sequences, om_value **results, const om_scan_options *options) {
    om_scan_options own = {0};
    om_status status = read_options(options, &own);
    if (status == OM_OK &&
        (!body || !sequences || (own.state_count && !states) || (own.result_count && !results))) {
        status = OM_FAIL(OM_ERROR_ARGUMENT, "the body, or a list of values, is NULL");
    }
    if (!om_context_accept(ctx, status, "scan")) {
        return;
    }
    bool ready =
        om_context_usable(ctx) &&
        om_context_accept(ctx, check_sequences(ctx, own.sequence_count, sequences), "scan");
    int64_t length = ready ? sequences[0]->shape.dims[0] : 0;
    om_value **slices =
        om_alloc((size_t)(own.sequence_count + own.result_count * length), sizeof(om_value *));
    om_value **steps = slices ? slices + own.sequence_count : NULL;
    om_context_accept(ctx, slices ? OM_OK : OM_ERROR_MEMORY, "scan");
    for (int64_t step = 0; slices && om_context_usable(ctx) && step < length; step++) {
        int64_t at = own.reverse ? length - 1 - step : step;
        for (int i = 0; i < own.sequence_count; i++) {
            const om_shape *shape = &sequences[i]->shape;
            slices[i] = om_reshape(ctx, om_slice(ctx, sequences[i], 0, at, at + 1, 1),
                                   shape->rank - 1, shape->dims + 1);
        }
        for (int i = 0; i < own.result_count; i++) {
            results[i] = NULL;
        }
        if (om_context_usable(ctx)) {
            body(ctx, at, states, slices, results, user);
        }
        for (int i = 0; i < own.result_count; i++) {
            steps[i * length + at] = results[i];
        }
    }
    for (int i = 0; i < own.result_count; i++) {
        results[i] =
            steps && om_context_usable(ctx) ? om_stack(ctx, (int)length, steps + i * length) : NULL;
    }
    for (int i = 0; !om_context_usable(ctx) && i < own.state_count; i++) {
        states[i] = NULL;
    }
    om_free((void *)slices);
}
