#include "tasks/quantize/moments.h"

#include "core/arithmetic.h"
#include "core/memory.h"
#include "core/random.h"

enum { PIXELS_AN_IMAGE = 32 };

om_status om_moments_open(om_moments *moments, int64_t channels) {
    moments->channels = channels;
    moments->means = om_alloc((size_t)channels, sizeof(double));
    moments->sample_means = om_alloc((size_t)channels, sizeof(double));
    moments->covariances = om_alloc((size_t)channels, sizeof *moments->covariances);
    return moments->means && moments->sample_means && moments->covariances ? OM_OK
                                                                           : OM_ERROR_MEMORY;
}

static void add_sample(om_moments *moments, const float *pixel, const float *next) {
    for (int64_t first = 0; first < moments->channels; first += OM_CHANNEL_RUN) {
        int64_t count = om_min(OM_CHANNEL_RUN, moments->channels - first);
        double run[OM_CHANNEL_RUN];
        for (int64_t c = 0; c < count; c++) {
            run[c] = pixel[first + c];
            moments->sample_means[first + c] += run[c];
            moments->neighbours += (run[c] - next[first + c]) * (run[c] - next[first + c]);
        }
        for (int64_t c = 0; c < count; c++) {
            double *products = moments->covariances[first + c];
            double value = run[c];
            for (int64_t other = value != 0 ? c : count; other < count; other++) {
                products[other] += value * run[other];
            }
        }
    }
    moments->samples++;
}

void om_moments_add(om_moments *moments, const om_tensor *output) {
    int64_t channels = moments->channels;
    int64_t pixels = om_shape_product(&output->shape, OM_H, output->shape.rank);
    const float *values = output->data;
    double share = 1 / (double)pixels;
    for (int64_t pixel = 0; pixel < pixels; pixel++) {
        for (int64_t c = 0; c < channels; c++) {
            moments->means[c] += values[pixel * channels + c] * share;
        }
    }
    int64_t width = output->shape.rank == 4 ? output->shape.dims[OM_W] : 1;
    for (int64_t i = 0; i < om_min(pixels, PIXELS_AN_IMAGE); i++) {
        int64_t pixel = om_random_permuted((uint64_t)moments->images, pixels, i);
        int64_t next = (pixel + 1) % width ? pixel + 1 : pixel - (width > 1);
        add_sample(moments, values + pixel * channels, values + next * channels);
    }
    moments->images++;
}

void om_moments_finish(om_moments *moments) {
    double samples = (double)moments->samples;
    double variance = 0;
    for (int64_t c = moments->channels - 1; c >= 0; c--) {
        int64_t first = c - c % OM_CHANNEL_RUN;
        moments->means[c] /= (double)moments->images;
        moments->sample_means[c] /= samples;
        for (int64_t other = c; other < om_min(first + OM_CHANNEL_RUN, moments->channels);
             other++) {
            double *product = &moments->covariances[c][other - first];
            *product = *product / samples - moments->sample_means[c] * moments->sample_means[other];
        }
        variance += moments->covariances[c][c - first];
    }
    moments->neighbours = variance > 0 ? 1 - moments->neighbours / (2 * samples * variance) : 0;
}

void om_moments_free(om_moments *moments) {
    om_free(moments->means);
    om_free(moments->sample_means);
    om_free(moments->covariances);
}
