#include "tasks/quantize/weights.h"

#include "core/error.h"
#include "core/pool.h"
#include "tasks/quantize/noise.h"

#include <stdlib.h>

/* A channel whose weights are all below this is taken for zeros. */
static const float least_weight = 1e-10F;

typedef struct rounding {
    const om_qlayer *exact;
    om_qlayer *rounded;
    const double *means;
} rounding;

static int64_t depth_of(const om_qlayer *layer) {
    return om_shape_product(&layer->weight->shape, 1, layer->weight->shape.rank);
}

static void round_channel(void *job, int64_t k, int thread) {
    (void)thread;
    const rounding *self = job;
    const om_shape *shape = &self->exact->weight->shape;
    int64_t depth = depth_of(self->exact);
    int64_t taps = depth / shape->dims[1];
    const float *exact = (const float *)self->exact->weight->data + k * depth;
    int8_t *rounded = (int8_t *)self->rounded->weight->data + k * depth;
    float most = 0;
    for (int64_t i = 0; i < depth; i++) {
        most = fmaxf(most, fabsf(exact[i]));
    }
    float scale = most < least_weight ? 1 : most / INT8_MAX;
    int64_t groups = self->exact->settings.groups ? self->exact->settings.groups : 1;
    int64_t first_input = k / (shape->dims[0] / groups) * shape->dims[1];
    double bias = ((const float *)self->exact->bias->data)[k];
    for (int64_t i = 0; i < depth; i++) {
        rounded[i] = (int8_t)lrintf(exact[i] / scale);
        if (self->means) {
            bias += (exact[i] - (double)rounded[i] * scale) * self->means[first_input + i / taps];
        }
    }
    ((float *)self->rounded->weight_scale->data)[k] = scale;
    ((float *)self->rounded->bias->data)[k] = (float)bias;
}

om_status om_round_weights(const om_qlayer *exact, const double *means, int threads,
                           om_qlayer *rounded) {
    OM_TRY(om_tensor_new_typed(&exact->weight->shape, OM_I8, OM_NCHW, &rounded->weight));
    OM_TRY(om_tensor_new(&exact->bias->shape, OM_NCHW, &rounded->weight_scale));
    OM_TRY(om_tensor_new(&exact->bias->shape, OM_NCHW, &rounded->bias));
    om_parallel(threads, exact->bias->shape.dims[0], round_channel,
                &(rounding){exact, rounded, means});
    return OM_OK;
}

double om_weights_snr(const om_qlayer *exact, const om_qlayer *rounded) {
    const float *floats = exact->weight->data;
    const int8_t *bytes = rounded->weight->data;
    int64_t depth = depth_of(exact);
    om_powers powers = {0};
    for (int64_t k = 0; k < exact->bias->shape.dims[0]; k++) {
        double scale = ((const float *)rounded->weight_scale->data)[k];
        for (int64_t i = k * depth; i < (k + 1) * depth; i++) {
            double error = floats[i] - bytes[i] * scale;
            powers.signal += (double)floats[i] * floats[i];
            powers.noise += error * error;
        }
    }
    return om_decibels(powers);
}

bool om_could_overflow(const om_qlayer *rounded) {
    const int8_t *bytes = rounded->weight->data;
    int64_t depth = depth_of(rounded);
    bool could = false;
    for (int64_t k = 0; k < rounded->bias->shape.dims[0]; k++) {
        int64_t sum = 0;
        for (int64_t i = k * depth; i < (k + 1) * depth; i++) {
            sum += abs(bytes[i]);
        }
        could = could || sum * UINT8_MAX > INT32_MAX;
    }
    return could;
}
