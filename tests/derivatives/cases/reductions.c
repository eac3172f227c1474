/* Reductions, softmax and losses. */
#include "derivatives/cases.h"

static om_value *reduce(draw *d) {
    om_shape shape = draw_shape(d, 0, 5);
    om_value *x = draw_input(d, shape, d->of->domains[0]);
    uint32_t axes = draw_axes(d, shape.rank);
    return d->of->reduce(d->ctx, x, OM_REDUCE(.axes = axes, .keep_dims = draw_flag(d)));
}

/* Every maximum is there twice, and the two move together. */
static om_value *tied_max(om_context *ctx, om_value *x, const om_reduce_options *options) {
    om_value *twice = om_value_rank(x) ? om_concat(ctx, 2, (om_value *[]){x, x}, -1) : x;
    return om_reduce_max(ctx, twice, options);
}

static om_value *along(draw *d) {
    om_shape shape = draw_shape(d, 1, 5);
    om_value *x = draw_input(d, shape, ANY);
    return d->of->along(d->ctx, x, draw_axis(d, shape.rank));
}

static om_value *cross_entropy(draw *d, bool indices) {
    int32_t samples = draw_length(d);
    int32_t classes = draw_length(d);
    om_value *logits = draw_input(d, OM_SHAPE(samples, classes), ANY);
    /* They need not add up to 1, and a rule that assumed so would be wrong at second order. */
    om_value *targets = indices ? draw_indices(d, OM_SHAPE(samples), classes)
                                : draw_input(d, OM_SHAPE(samples, classes), POSITIVE);
    double smoothing = draw_flag(d) ? draw_between(d, 1, 4) / 4.0 : 0;
    return om_cross_entropy(d->ctx, logits, targets,
                            OM_CROSS_ENTROPY(.label_smoothing = smoothing));
}

static om_value *with_indices(draw *d) {
    return cross_entropy(d, true);
}

static om_value *with_probabilities(draw *d) {
    return cross_entropy(d, false);
}

const test_case reduction_cases[] = {
    {"sum", reduce, .reduce = om_sum},
    {"mean", reduce, .reduce = om_mean},
    {"variance", reduce, .reduce = om_variance},
    {"reduce_max", reduce, .reduce = om_reduce_max, .domains = {DISTINCT}},
    {"reduce_max, with ties", reduce, .reduce = tied_max, .domains = {DISTINCT}},
    {"softmax", along, .along = om_softmax},
    {"log_softmax", along, .along = om_log_softmax},
    {"cross_entropy, of indices", with_indices, .domains = {ANY}},
    {"cross_entropy, of probabilities", with_probabilities, .domains = {ANY}},
    {0},
};
