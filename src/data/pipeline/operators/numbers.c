/* Labels, and the numbers that other operators take as arguments. */
#include "data/pipeline/operator.h"

#include <math.h>

static om_status run_labels(om_operation *operation, om_item *result) {
    result->label = operation->in[0]->record->label;
    return result->label == OM_NO_LABEL
               ? OM_FAIL(OM_ERROR_FORMAT, "the sample does not have one whole number for a label")
               : OM_OK;
}

om_stream *om_pipe_labels(om_pipeline *pipeline, om_stream *records) {
    static const om_operator labels = {
        .name = "labels",
        .operands = {{"records", OM_RECORDS, false}},
        .gives = OM_LABELS,
        .run = run_labels,
    };
    return om_add_stream(pipeline, &labels, OM_OPERANDS(records), NULL, NULL);
}

typedef struct range {
    float low, high;
} range;

static om_status check_range(om_stream *stream, const void *options) {
    (void)options;
    const range *of = stream->attrs;
    if (!isfinite(of->low) || !isfinite(of->high)) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "%g is not a finite number",
                       isfinite(of->low) ? of->high : of->low);
    }
    if (of->low > of->high) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "there is no number from %g to %g", of->low, of->high);
    }
    return OM_OK;
}

static om_status run_uniform(om_operation *operation, om_item *result) {
    const range *of = operation->attrs;
    result->number = (float)om_draw_uniform(&operation->draws, of->low, of->high);
    return OM_OK;
}

static const om_operator constant = {
    .name = "constant",
    .gives = OM_NUMBERS,
    .attrs_size = sizeof(range),
    .prepare = check_range,
    .run = run_uniform,
};

float om_constant_of(const om_stream *numbers) {
    return numbers->op == &constant ? ((const range *)numbers->attrs)->low : NAN;
}

om_stream *om_pipe_constant(om_pipeline *pipeline, float value) {
    return om_add_stream(pipeline, &constant, OM_OPERANDS(NULL), &(range){value, value}, NULL);
}

om_stream *om_pipe_uniform(om_pipeline *pipeline, float low, float high) {
    static const om_operator uniform = {
        .name = "uniform",
        .gives = OM_NUMBERS,
        .random = true,
        .attrs_size = sizeof(range),
        .prepare = check_range,
        .run = run_uniform,
    };
    return om_add_stream(pipeline, &uniform, OM_OPERANDS(NULL), &(range){low, high}, NULL);
}

static om_status check_probability(om_stream *stream, const void *options) {
    (void)options;
    float probability = *(const float *)stream->attrs;
    return probability >= 0 && probability <= 1
               ? OM_OK
               : OM_FAIL(OM_ERROR_ARGUMENT, "a probability is from 0 to 1, not %g", probability);
}

static om_status run_coin_flip(om_operation *operation, om_item *result) {
    float probability = *(const float *)operation->attrs;
    result->number = om_draw_uniform(&operation->draws, 0, 1) < probability ? 1 : 0;
    return OM_OK;
}

om_stream *om_pipe_coin_flip(om_pipeline *pipeline, float probability) {
    static const om_operator coin_flip = {
        .name = "coin_flip",
        .gives = OM_NUMBERS,
        .random = true,
        .attrs_size = sizeof probability,
        .prepare = check_probability,
        .run = run_coin_flip,
    };
    return om_add_stream(pipeline, &coin_flip, OM_OPERANDS(NULL), &probability, NULL);
}
