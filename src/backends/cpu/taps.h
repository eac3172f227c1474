/* Finding the input pixels under a window, for the kernels that take one output pixel at a time. */
#ifndef OM_BACKENDS_CPU_TAPS_H
#define OM_BACKENDS_CPU_TAPS_H

#include "backends/cpu/conv_plan.h"

/* down and across are the window's taps that fall inside the image. */
static inline om_taps om_taps_of(const om_conv_source *source, const float *image,
                                 om_tap_range down, om_tap_range across) {
    om_taps taps = {.first = image,
                    .rows = down.end - down.first,
                    .columns = across.end - across.first,
                    .channels = source->channels};
    if (taps.rows && taps.columns) {
        int64_t y = down.origin + down.first * source->y.dilation;
        int64_t x = across.origin + across.first * source->x.dilation;
        taps.first += (y * source->width + x) * source->channels;
        /* A dilation past the image's size reaches no second tap, and might overflow. */
        taps.row_stride = taps.rows > 1 ? source->y.dilation * source->width * source->channels : 0;
        taps.column_stride = source->x.dilation * source->channels;
    }
    return taps;
}

#endif
