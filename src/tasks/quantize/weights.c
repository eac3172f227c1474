/* A channel's weights are rounded in turn, by row, column and input channel. Each one's error is
 * handed on to those whose inputs go with its own, which can make up for most of it. */
#include "tasks/quantize/weights.h"

#include "core/arithmetic.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/pool.h"
#include "ops/accumulator.h"
#include "ops/headroom.h"
#include "tasks/quantize/noise.h"

enum { RUN = OM_CHANNEL_RUN, SCALES_TRIED = 17, SCALES_AN_OCTAVE = 8 };

/* A block of weights is two sets, each with a sum of either sign that headroom limits. */
enum { BLOCK = OM_HEADROOM_RUN, SUMS = 4 };

/* A channel whose weights are all below this is taken for zeros. */
static const float least_weight = 1e-10F;

typedef struct rounding {
    const om_qlayer *exact;
    om_qlayer *rounded;
    int64_t inputs, rows, columns, depth;
    const double *means;       /* NULL leaves the bias alone. */
    float (*to_channels)[RUN]; /* The shares of an error that the rest of its run gets; or NULL. */
    float to_neighbours;
    bool headroom;
    float *scratch; /* Twice depth for each thread. */
} rounding;

static int64_t depth_of(const om_qlayer *layer) {
    return om_shape_product(&layer->weight->shape, 1, layer->weight->shape.rank);
}

/* Factors a run's covariances as U D U', with U upper triangular and ones on its diagonal: U's rows
 * are the shares. Heavier variances keep them from following the sample's accidents. */
static void find_shares(const om_moments *input, int64_t first, float (*shares)[RUN]) {
    int64_t count = om_min(RUN, input->channels - first);
    double damping = 0.1 + (double)count / (double)input->samples;
    double left[RUN][RUN];
    double mean_variance = 0;
    memcpy(left, input->covariances + first, (size_t)count * sizeof *left);
    for (int64_t c = 0; c < count; c++) {
        mean_variance += fmax(left[c][c], 0) / (double)count;
    }
    for (int64_t c = 0; c < count; c++) {
        left[c][c] += damping * left[c][c] + 0.01 * mean_variance;
    }
    for (int64_t last = count - 1; last > 0 && left[last][last] > 0; last--) {
        for (int64_t c = 0; c < last; c++) {
            double share = left[c][last] / left[last][last];
            shares[c][last] = (float)share;
            for (int64_t other = c; other < last; other++) {
                left[c][other] -= share * left[other][last];
            }
        }
    }
}

/* Which of its block's sums a weight is in. */
static int sum_of(int64_t index, float weight) {
    return (int)(index & 2) + (weight < 0);
}

typedef struct block_sums {
    float magnitude[SUMS];
    int count[SUMS];
} block_sums;

static block_sums sums_from(const float *weights, int64_t first, int64_t depth) {
    block_sums sums = {0};
    for (int64_t i = first; i < om_min(first + BLOCK, depth); i++) {
        sums.magnitude[sum_of(i, weights[i])] += fabsf(weights[i]);
        sums.count[sum_of(i, weights[i])] += weights[i] != 0;
    }
    return sums;
}

/* A coarser scale rounds worse, and leaves less to take off the sums that are too large. */
static float scale_with_headroom(const float *weights, int64_t depth, float finest) {
    float scales[SCALES_TRIED];
    double errors[SCALES_TRIED];
    for (int i = 0; i < SCALES_TRIED; i++) {
        scales[i] = finest * exp2f((float)i / SCALES_AN_OCTAVE);
        errors[i] = (double)depth * scales[i] * scales[i] / 12;
    }
    for (int64_t first = 0; first < depth; first += BLOCK) {
        block_sums sums = sums_from(weights, first, depth);
        for (int sum = 0; sum < SUMS; sum++) {
            for (int i = 0; i < SCALES_TRIED && sums.magnitude[sum] > OM_HEADROOM * scales[i];
                 i++) {
                double excess = sums.magnitude[sum] - OM_HEADROOM * scales[i];
                errors[i] += excess * excess / sums.count[sum];
            }
        }
    }
    int best = 0;
    for (int i = 1; i < SCALES_TRIED; i++) {
        best = errors[i] < errors[best] ? i : best;
    }
    return scales[best];
}

/* Of weights in steps: the change to each that takes its sum's excess off evenly. */
static void find_cuts(const float *weights, int64_t depth, float *cuts) {
    for (int64_t first = 0; first < depth; first += BLOCK) {
        block_sums sums = sums_from(weights, first, depth);
        for (int64_t i = first; i < om_min(first + BLOCK, depth); i++) {
            int sum = sum_of(i, weights[i]);
            float excess = sums.magnitude[sum] - OM_HEADROOM;
            if (excess > 0 && weights[i] != 0) {
                float cut = excess / (float)sums.count[sum];
                cuts[i] = copysignf(fminf(cut, fabsf(weights[i])), -weights[i]);
            }
        }
    }
}

/* used has what the block's earlier weights put in each sum, or is NULL for no limit. */
static int round_within(float wanted, int64_t index, int *used) {
    if (used && index % BLOCK == 0) {
        memset(used, 0, SUMS * sizeof *used);
    }
    int sum = sum_of(index, wanted);
    int most = used ? (int)om_min(OM_HEADROOM - used[sum], INT8_MAX) : INT8_MAX;
    int magnitude = fabsf(wanted) < (float)most ? (int)(fabsf(wanted) + 0.5F) : most;
    if (used) {
        used[sum] += magnitude;
    }
    return wanted < 0 ? -magnitude : magnitude;
}

/* Where pixels n apart correlate as the nth power of neighbours' correlation, these three taps are
 * all that should hear of an error. */
static void tell_neighbours(const rounding *self, int64_t tap, float error, float *weight) {
    float share = self->to_neighbours;
    bool right = tap % self->columns + 1 < self->columns;
    bool below = tap / self->columns + 1 < self->rows;
    if (right) {
        weight[self->inputs] += share * error;
    }
    if (below) {
        weight[self->columns * self->inputs] += share * error;
    }
    if (right && below) {
        weight[(self->columns + 1) * self->inputs] -= share * share * error;
    }
}

/* weights are in steps, and they and extra, which is added to them, are in the order of rounding.
 */
static void round_in_turn(const rounding *self, float *weights, float *extra, int8_t *bytes) {
    int64_t taps = self->rows * self->columns;
    int used[SUMS];
    for (int64_t tap = 0, i = 0; tap < taps; tap++) {
        for (int64_t c = 0; c < self->inputs; c++, i++) {
            int byte = round_within(weights[i] + extra[i], i, self->headroom ? used : NULL);
            float error = weights[i] - (float)byte;
            bytes[c * taps + tap] = (int8_t)byte;
            if (taps > 1) {
                tell_neighbours(self, tap, error, &weights[i]);
            }
            int64_t place = c % RUN;
            int64_t end = self->to_channels ? om_min(RUN, self->inputs - (c - place)) : 0;
            for (int64_t other = place + 1; other < end; other++) {
                extra[i - place + other] += self->to_channels[c][other] * error;
            }
        }
    }
}

static float corrected_bias(const rounding *self, int64_t k, double scale) {
    const float *exact = (const float *)self->exact->weight->data + k * self->depth;
    const int8_t *bytes = (const int8_t *)self->rounded->weight->data + k * self->depth;
    double bias = ((const float *)self->exact->bias->data)[k];
    int64_t first = om_qlayer_first_input(self->exact, k);
    for (int64_t c = 0; self->means && c < self->inputs; c++) {
        for (int64_t tap = 0; tap < self->rows * self->columns; tap++) {
            bias += (*exact++ - *bytes++ * scale) * self->means[first + c];
        }
    }
    return (float)bias;
}

static void round_channel(void *job, int64_t k, int thread) {
    const rounding *self = job;
    int64_t depth = self->depth;
    int64_t taps = self->rows * self->columns;
    const float *exact = (const float *)self->exact->weight->data + k * depth;
    float *weights = self->scratch + 2 * depth * thread;
    float *extra = memset(weights + depth, 0, (size_t)depth * sizeof(float));
    float most = 0;
    for (int64_t c = 0; c < self->inputs; c++) {
        for (int64_t tap = 0; tap < taps; tap++, exact++) {
            weights[tap * self->inputs + c] = *exact;
            most = fabsf(*exact) > most ? fabsf(*exact) : most;
        }
    }
    float scale = most < least_weight ? 1
                  : self->headroom    ? scale_with_headroom(weights, depth, most / INT8_MAX)
                                      : most / INT8_MAX;
    for (int64_t i = 0; i < depth; i++) {
        weights[i] /= scale;
    }
    if (self->headroom) {
        find_cuts(weights, depth, extra);
    }
    round_in_turn(self, weights, extra, (int8_t *)self->rounded->weight->data + k * depth);
    ((float *)self->rounded->weight_scale->data)[k] = scale;
    ((float *)self->rounded->bias->data)[k] = corrected_bias(self, k, scale);
}

static bool is_plain_3x3(const rounding *self) {
    const om_qsettings *settings = &self->exact->settings;
    return self->rows == 3 && self->columns == 3 && settings->stride[0] == 1 &&
           settings->stride[1] == 1 && !settings->dilation[0] && !settings->dilation[1];
}

om_status om_round_weights(const om_qlayer *exact, const om_moments *input,
                           const om_quantize_options *options, int threads, om_qlayer *rounded) {
    const om_shape *shape = &exact->weight->shape;
    OM_TRY(om_tensor_new_typed(shape, OM_I8, OM_NCHW, &rounded->weight));
    OM_TRY(om_tensor_new(&exact->bias->shape, OM_NCHW, &rounded->weight_scale));
    OM_TRY(om_tensor_new(&exact->bias->shape, OM_NCHW, &rounded->bias));
    int32_t dilation = exact->settings.dilation[1];
    rounding self = {
        .exact = exact,
        .rounded = rounded,
        .inputs = shape->dims[1],
        .rows = shape->rank == 4 ? shape->dims[2] : 1,
        .columns = shape->rank == 4 ? shape->dims[3] : 1,
        .depth = depth_of(exact),
        .means = options->no_bias_correction ? NULL : input->means,
        .to_neighbours =
            (float)pow(fmin(fmax(input->neighbours, 0), 0.95), dilation ? dilation : 1),
    };
    self.headroom = !options->full_range && om_gains_by_headroom(exact->settings.groups != 0,
                                                                 is_plain_3x3(&self), self.inputs);
    self.scratch = om_alloc((size_t)(2 * self.depth * threads), sizeof(float));
    float(*shares)[RUN] = om_alloc((size_t)self.inputs, sizeof *shares);
    om_status status = self.scratch && shares ? OM_OK : OM_ERROR_MEMORY;
    if (status == OM_OK) {
        self.to_channels = exact->settings.groups ? NULL : shares;
        for (int64_t first = 0; self.to_channels && first < self.inputs; first += RUN) {
            find_shares(input, first, shares + first);
        }
        om_parallel(threads, shape->dims[0], round_channel, &self);
    }
    om_free(shares);
    om_free(self.scratch);
    return status;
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
    return om_overflowing_channel(&rounded->weight->shape, rounded->weight->data, &(int64_t){0}) >=
           0;
}

bool om_weight_scales_fit(const om_qlayer *rounded) {
    const float *scales = rounded->weight_scale->data;
    bool fit = true;
    for (int64_t k = 0; k < rounded->weight_scale->shape.dims[0]; k++) {
        fit = fit && om_scale_fits(scales[k], OM_LEAST_WEIGHT_SCALE);
    }
    return fit;
}
