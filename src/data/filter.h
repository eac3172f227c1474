/* Resampling filters, as fixed-point weights along one axis. */
#ifndef OM_DATA_FILTER_H
#define OM_DATA_FILTER_H

#include "core/preprocessing.h"
#include "data/scratch.h"

/* Weights of so many fractional bits give Pillow's values, and their sums over 8-bit pixels fit
 * int32_t. */
enum { OM_WEIGHT_BITS = 22 };

/* An axis is resized to size pixels, of which count are wanted, from first on. */
typedef struct om_resize_window {
    int64_t size, first;
    int32_t count;
} om_resize_window;

/* What is resized of an axis. The edges may lie within pixels, as in a JPEG image decoded small. */
typedef struct om_span {
    double start, length;
} om_span;

/* An output pixel is the weighted sum of count source pixels, from first on. */
typedef struct om_sample_taps {
    int32_t first, count;
    const int32_t *weights;
} om_sample_taps;

typedef struct om_sampling {
    int32_t count;
    om_sample_taps *taps;               /* One per output pixel; first counts from source_first. */
    int32_t source_first, source_count; /* The source pixels that any of them reads. */
    int64_t pixels_lost;                /* By the whole axis. */
} om_sampling;

om_status om_check_filter(om_filter filter);

/* The window is not empty, and lies within its size. */
om_status om_sampling_create(om_filter filter, om_span source, om_resize_window window,
                             om_scratch *scratch, om_sampling *sampling);

/* The same as DALI samples: the span may reach past an axis of extent pixels, whose ends repeat. */
om_status om_sampling_repeating(om_filter filter, bool antialias, om_span source, int64_t extent,
                                om_resize_window window, om_scratch *scratch,
                                om_sampling *sampling);

/* Makes it give its pixels last to first. */
void om_sampling_reverse(om_sampling *sampling);

#endif
