/* Tensors of random numbers. */
#include "core/memory.h"
#include "data/pipeline/operator.h"

#include <math.h>
#include <string.h>

OM_ENDS_WITH(om_random_options, whole);

typedef struct drawing {
    om_distribution distribution;
    const float *parameters;
    int32_t count;
    bool whole;
} drawing;

static om_status check_parameters(const drawing *how) {
    const float *given = how->parameters;
    om_distribution kind = how->distribution;
    if ((unsigned)kind > OM_DRAW_CHOICE) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "unknown distribution %d", (int)kind);
    }
    if (!given || how->count < 1 ||
        (kind != OM_DRAW_CHOICE && how->count != (kind == OM_DRAW_COIN ? 1 : 2))) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "the distribution does not take %d parameters",
                       given ? how->count : 0);
    }
    for (int32_t i = 0; i < how->count; i++) {
        if (!isfinite(given[i])) {
            return OM_FAIL(OM_ERROR_ARGUMENT, "%g is not a finite number", given[i]);
        }
    }
    if (kind == OM_DRAW_UNIFORM && given[0] > given[1]) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "there is no number from %g to %g", given[0], given[1]);
    }
    if (kind == OM_DRAW_NORMAL && given[1] < 0) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "a standard deviation cannot be %g", given[1]);
    }
    if (kind == OM_DRAW_COIN && (given[0] < 0 || given[0] > 1)) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "a probability is from 0 to 1, not %g", given[0]);
    }
    return OM_OK;
}

static om_status prepare_random(om_stream *stream, const void *options) {
    drawing *how = stream->attrs;
    om_random_options given;
    OM_READ_OPTIONS(&given, options);
    OM_TRY(check_parameters(how));
    OM_TRY(om_read_sample_shape(given.rank, given.dims, &stream->shape));
    how->whole = given.whole;
    stream->owned = om_alloc((size_t)how->count, sizeof(float));
    if (!stream->owned) {
        return OM_ERROR_MEMORY;
    }
    how->parameters = memcpy(stream->owned, how->parameters, (size_t)how->count * sizeof(float));
    return OM_OK;
}

static float draw(const drawing *how, om_draws *draws) {
    const float *given = how->parameters;
    if (how->distribution == OM_DRAW_UNIFORM) {
        float number = (float)om_draw_uniform(draws, given[0], given[1]);
        return number < given[1] ? number : nextafterf(given[1], given[0]);
    }
    if (how->distribution == OM_DRAW_NORMAL) {
        return (float)(given[0] + given[1] * om_draw_normal(draws));
    }
    if (how->distribution == OM_DRAW_COIN) {
        return om_draw_uniform(draws, 0, 1) < given[0] ? 1 : 0;
    }
    return given[om_draw_below(draws, how->count)];
}

static om_status run_random(om_operation *operation, om_item *result) {
    const drawing *how = operation->attrs;
    OM_TRY(om_take_tensor(operation, OM_F32, operation->stream->shape, result));
    float *numbers = result->tensor.data;
    int64_t count = om_shape_count(&result->tensor.shape);
    for (int64_t i = 0; i < count; i++) {
        float number = draw(how, &operation->draws);
        numbers[i] = how->whole ? roundf(number) : number;
    }
    return OM_OK;
}

om_stream *om_pipe_random(om_pipeline *pipeline, om_distribution distribution,
                          const float *parameters, int32_t count,
                          const om_random_options *options) {
    static const om_operator random_tensors = {
        .name = "random",
        .gives = OM_TENSORS,
        .random = true,
        .attrs_size = sizeof(drawing),
        .prepare = prepare_random,
        .run = run_random,
    };
    return om_add_stream(pipeline, &random_tensors, OM_OPERANDS(NULL),
                         &(drawing){distribution, parameters, count, false}, options);
}
