#include "tasks/quantize/histogram.h"

#include "tasks/quantize/noise.h"

enum { NEGATIVE = OM_BINS / 2, STEPS = UINT8_MAX };

static uint32_t bits_of(float value) {
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static float from_bits(uint32_t bits) {
    float value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

void om_histogram_add(om_histogram *histogram, const float *values, int64_t count) {
    /* Floats of one sign are in the order of their bits, and integers' maxima vectorize. */
    int32_t most = (int32_t)bits_of(histogram->most);
    uint32_t least = bits_of(histogram->least);
    for (int64_t i = 0; i < count; i++) {
        uint32_t bits = bits_of(values[i]);
        most = (int32_t)bits > most ? (int32_t)bits : most;
        least = bits > least ? bits : least;
    }
    histogram->most = from_bits((uint32_t)most);
    histogram->least = least >> 31 ? from_bits(least) : 0;
    for (int64_t i = 0; i < count; i++) {
        histogram->counts[bits_of(values[i]) >> 16]++;
    }
}

bool om_histogram_is_finite(const om_histogram *histogram) {
    return isfinite(histogram->least) && isfinite(histogram->most);
}

/* The values of one sign, as magnitudes. */
typedef struct side {
    const uint64_t *counts;
    double reach;
} side;

/* Rounding loses all of a value below the last of these bins, whatever grid is tried. */
static int32_t first_bin(side values) {
    return (int32_t)(bits_of((float)(values.reach * 0x1p-20)) >> 16);
}

static int32_t last_bin(side values) {
    return (int32_t)(bits_of((float)values.reach) >> 16);
}

static double middle(side values, int32_t bin) {
    return fmin(from_bits((uint32_t)bin << 16 | 0x8000), values.reach);
}

static om_powers powers_of(side values, double scale, double limit) {
    om_powers sums = {0};
    for (int32_t bin = first_bin(values); bin <= last_bin(values); bin++) {
        double x = middle(values, bin);
        double count = (double)values.counts[bin];
        sums.signal += count * x * x;
        sums.noise += count * (x >= limit      ? (x - limit) * (x - limit)
                               : x < scale / 2 ? x * x
                                               : scale * scale / 12);
    }
    return sums;
}

static side side_of(const om_histogram *histogram, bool negative) {
    return negative ? (side){histogram->counts + NEGATIVE, fabsf(histogram->least)}
                    : (side){histogram->counts, histogram->most};
}

double om_histogram_snr(const om_histogram *histogram, om_grid grid) {
    double scale = grid.scale;
    om_powers below = powers_of(side_of(histogram, true), scale, scale * grid.zero);
    om_powers above = powers_of(side_of(histogram, false), scale, scale * (STEPS - grid.zero));
    return om_decibels((om_powers){below.signal + above.signal, below.noise + above.noise});
}

/* From -below to above. */
static om_grid grid_over(double below, double above) {
    double scale = (below + above) / STEPS;
    return scale >= OM_LEAST_SCALE && scale <= OM_LARGEST_SCALE
               ? (om_grid){(float)scale, (int32_t)lrint(below / scale)}
               : (om_grid){0};
}

static double without_rarest(side values, double count) {
    int32_t bin = last_bin(values);
    for (; bin > 0 && (double)values.counts[bin] <= count; bin--) {
        count -= (double)values.counts[bin];
    }
    return fmin(from_bits((uint32_t)(bin + 1) << 16), values.reach);
}

static om_grid by_percentile(const om_histogram *histogram, double percentile) {
    double rare = 0;
    for (int32_t bin = 0; bin < OM_BINS; bin++) {
        rare += (double)histogram->counts[bin] * (1 - percentile / 100);
    }
    return grid_over(without_rarest(side_of(histogram, true), rare),
                     without_rarest(side_of(histogram, false), rare));
}

/* Draws in each end in turn, by up to 64 times. */
static om_grid by_least_error(const om_histogram *histogram) {
    enum { TRIES = 96, TRIES_AN_OCTAVE = 16, TURNS = 4 };
    const double reach[] = {histogram->most, -histogram->least};
    double ends[] = {reach[0], reach[1]};
    double best = om_histogram_snr(histogram, grid_over(ends[1], ends[0]));
    for (int turn = 0; turn < (reach[0] > 0 && reach[1] > 0 ? TURNS : 2); turn++) {
        int end = turn % 2;
        for (int i = 0; reach[end] > 0 && i <= TRIES; i++) {
            double tried[] = {ends[0], ends[1]};
            tried[end] = reach[end] * exp2(-(double)i / TRIES_AN_OCTAVE);
            double snr = om_histogram_snr(histogram, grid_over(tried[1], tried[0]));
            if (snr > best) {
                best = snr;
                ends[end] = tried[end];
            }
        }
    }
    return grid_over(ends[1], ends[0]);
}

om_grid om_histogram_grid(const om_histogram *histogram, om_calibration method, double percentile) {
    om_grid whole = grid_over(-histogram->least, histogram->most);
    if (whole.scale == 0 || method == OM_CALIBRATE_MIN_MAX) {
        return whole;
    }
    om_grid grid = method == OM_CALIBRATE_PERCENTILE ? by_percentile(histogram, percentile)
                                                     : by_least_error(histogram);
    return grid.scale != 0 ? grid : whole;
}
