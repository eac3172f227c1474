/* The distribution of a layer's outputs, and the grid that suits it. */
#ifndef OM_TASKS_QUANTIZE_HISTOGRAM_H
#define OM_TASKS_QUANTIZE_HISTOGRAM_H

#include "formats/int8/qnet.h"

#include <ommat/quantize.h>

/* A float's bin is its upper 16 bits, and at most 0.8% wide. So no range need be known beforehand,
 * and one pass over the data is enough. */
enum { OM_BINS = 1 << 16 };

/* Start with a zeroed one. The range includes 0, which padding must be able to say. */
typedef struct om_histogram {
    float least, most;
    uint64_t counts[OM_BINS];
} om_histogram;

void om_histogram_add(om_histogram *histogram, const float *values, int64_t count);

bool om_histogram_is_finite(const om_histogram *histogram);

/* Its scale is 0 if the values are all zero, or too small or too large for one. */
om_grid om_histogram_grid(const om_histogram *histogram, om_calibration method, double percentile);

double om_histogram_snr(const om_histogram *histogram, om_grid grid);

#endif
