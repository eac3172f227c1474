/* The order of the floating-point operations here decides ties, and is the one that gives Pillow's
 * weights. */
#include "data/filter.h"

#include "core/arithmetic.h"
#include "core/error.h"

#include <math.h>
#include <string.h>

static double sinc(double x) {
    return x == 0 ? 1 : sin(x * M_PI) / (x * M_PI);
}

static double box(double x) {
    return x > -0.5 && x <= 0.5;
}

static double triangle(double x) {
    return fabs(x) < 1 ? 1 - fabs(x) : 0;
}

static double hamming(double x) {
    if (x == 0) {
        return 1;
    }
    return fabs(x) < 1 ? sinc(x) * ((double)0.54F + (double)0.46F * cos(x * M_PI)) : 0;
}

/* Keys' cubic with a = -1/2. */
static double cubic(double x) {
    double d = fabs(x);
    if (d < 1) {
        return (1.5 * d - 2.5) * d * d + 1;
    }
    return d < 2 ? -0.5 * (((d - 5) * d + 8) * d - 4) : 0;
}

static double lanczos(double x) {
    return fabs(x) < 3 ? sinc(x) * sinc(x / 3) : 0;
}

typedef struct kernel {
    double (*at)(double x);
    double radius;
} kernel;

static const kernel kernels[] = {
    [OM_FILTER_LANCZOS] = {lanczos, 3}, [OM_FILTER_BILINEAR] = {triangle, 1},
    [OM_FILTER_BICUBIC] = {cubic, 2},   [OM_FILTER_BOX] = {box, 0.5},
    [OM_FILTER_HAMMING] = {hamming, 1},
};

om_status om_check_filter(om_filter filter) {
    if ((size_t)filter >= OM_COUNT(kernels)) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "unknown resampling filter %d", (int)filter);
    }
    return OM_OK;
}

static int64_t end_of(om_span span) {
    return (int64_t)ceil(span.start + span.length);
}

static void pick_nearest(om_span source, om_resize_window window, om_sampling *sampling) {
    static const int32_t whole = 1 << OM_WEIGHT_BITS;
    /* A running sum: a product would round differently, and pick the other pixel at ties. */
    double step = source.length / (double)window.size;
    double position = source.start + step / 2;
    for (int64_t i = 0; i < window.first; i++) {
        position += step;
    }
    for (int32_t i = 0; i < window.count; i++) {
        sampling->taps[i] =
            (om_sample_taps){(int32_t)om_min((int64_t)position, end_of(source) - 1), 1, &whole};
        position += step;
    }
}

static om_sample_taps without_zero_ends(om_sample_taps taps) {
    while (taps.count > 1 && taps.weights[taps.count - 1] == 0) {
        taps.count--;
    }
    while (taps.count > 1 && taps.weights[0] == 0) {
        taps = (om_sample_taps){taps.first + 1, taps.count - 1, taps.weights + 1};
    }
    return taps;
}

static om_sample_taps in_fixed_point(int32_t first, int32_t count, const double *values,
                                     double total, int32_t *weights) {
    for (int32_t t = 0; t < count; t++) {
        double scaled = total == 0 ? 0 : values[t] / total * (1 << OM_WEIGHT_BITS);
        weights[t] = (int32_t)(scaled + copysign(0.5, scaled));
    }
    return without_zero_ends((om_sample_taps){first, count, weights});
}

static om_status weigh(const kernel *shape, om_span source, om_resize_window window,
                       om_scratch *scratch, om_sampling *sampling) {
    double step = source.length / (double)window.size;
    double stretch = fmax(step, 1); /* Widening the kernel is what removes aliasing. */
    double reach = shape->radius * stretch;
    int64_t end = end_of(source);
    size_t most_taps = 2 * (size_t)ceil(reach) + 1;
    int32_t *all_weights =
        om_scratch_take(scratch, (size_t)window.count * most_taps * sizeof(int32_t));
    double *values = all_weights ? om_scratch_take(scratch, most_taps * sizeof *values) : NULL;
    if (!values) {
        return OM_ERROR_MEMORY;
    }
    for (int32_t i = 0; i < window.count; i++) {
        double centre = source.start + ((double)(window.first + i) + 0.5) * step;
        int32_t first = (int32_t)om_max((int64_t)(centre - reach + 0.5), (int64_t)source.start);
        int32_t count = (int32_t)om_min((int64_t)(centre + reach + 0.5), end) - first;
        double total = 0;
        for (int32_t t = 0; t < count; t++) {
            values[t] = shape->at((first + t - centre + 0.5) * (1 / stretch));
            total += values[t];
        }
        sampling->taps[i] =
            in_fixed_point(first, count, values, total, all_weights + (size_t)i * most_taps);
    }
    return OM_OK;
}

static void find_source_range(om_sampling *sampling) {
    int64_t first = INT32_MAX;
    int64_t end = 0;
    for (int32_t i = 0; i < sampling->count; i++) {
        first = om_min(first, sampling->taps[i].first);
        end = om_max(end, sampling->taps[i].first + sampling->taps[i].count);
    }
    sampling->source_first = (int32_t)first;
    sampling->source_count = (int32_t)(end - first);
    for (int32_t i = 0; i < sampling->count; i++) {
        sampling->taps[i].first -= sampling->source_first;
    }
}

void om_sampling_reverse(om_sampling *sampling) {
    for (int32_t i = 0, j = sampling->count - 1; i < j; i++, j--) {
        om_sample_taps taps = sampling->taps[i];
        sampling->taps[i] = sampling->taps[j];
        sampling->taps[j] = taps;
    }
}

om_status om_sampling_create(om_filter filter, om_span source, om_resize_window window,
                             om_scratch *scratch, om_sampling *sampling) {
    *sampling =
        (om_sampling){.count = window.count, .pixels_lost = (int64_t)source.length - window.size};
    sampling->taps = om_scratch_take(scratch, (size_t)window.count * sizeof *sampling->taps);
    if (!sampling->taps) {
        return OM_ERROR_MEMORY;
    }
    if (filter == OM_FILTER_NEAREST) {
        pick_nearest(source, window, sampling);
    } else {
        OM_TRY(weigh(&kernels[filter], source, window, scratch, sampling));
    }
    find_source_range(sampling);
    return OM_OK;
}

static int32_t within(int64_t pixel, int64_t extent) {
    return (int32_t)om_min(om_max(pixel, 0), extent - 1);
}

om_status om_sampling_repeating(om_filter filter, bool antialias, om_span source, int64_t extent,
                                om_resize_window window, om_scratch *scratch,
                                om_sampling *sampling) {
    bool nearest = filter == OM_FILTER_NEAREST;
    const kernel *shape = &kernels[nearest ? OM_FILTER_BOX : filter];
    double step = source.length / (double)window.size;
    double stretch = antialias && !nearest ? fmax(step, 1) : 1;
    double reach = shape->radius * stretch;
    size_t most_taps = 2 * (size_t)ceil(reach) + 1;
    size_t count = (size_t)window.count;
    *sampling = (om_sampling){.count = window.count, .pixels_lost = extent - window.size};
    sampling->taps = om_scratch_take(scratch, count * sizeof *sampling->taps);
    int32_t *weights = om_scratch_take(scratch, count * most_taps * sizeof *weights);
    double *values = om_scratch_take(scratch, most_taps * sizeof *values);
    if (!sampling->taps || !weights || !values) {
        return OM_ERROR_MEMORY;
    }
    for (int32_t i = 0; i < window.count; i++, weights += most_taps) {
        double centre = source.start + ((double)(window.first + i) + 0.5) * step;
        int64_t from = (int64_t)floor(centre - reach + 0.5);
        int64_t to = om_max((int64_t)floor(centre + reach + 0.5), from + 1);
        int32_t first = within(from, extent);
        int32_t taps = within(to - 1, extent) - first + 1;
        double total = 0;
        memset(values, 0, (size_t)taps * sizeof *values);
        for (int64_t pixel = from; pixel < to; pixel++) {
            double value = taps == 1 ? 1 : shape->at(((double)pixel - centre + 0.5) / stretch);
            values[within(pixel, extent) - first] += value;
            total += value;
        }
        sampling->taps[i] = in_fixed_point(first, taps, values, total, weights);
    }
    find_source_range(sampling);
    return OM_OK;
}
