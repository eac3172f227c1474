#include "backends/cpu/gather.h"

#include "core/arithmetic.h"

#include <string.h>

static int64_t bytes_of(const om_gather *gather, int64_t numbers) {
    return numbers * (int64_t)(gather->bf16 ? sizeof(uint16_t) : sizeof(float));
}

/* Copies these x taps of one line of the input, for count outputs from x on, whose windows all have
 * them inside the input. */
static void copy_taps(const om_gather *gather, const float *line, om_tap_range taps, int64_t count,
                      char *rows) {
    const om_conv_source *source = gather->source;
    bool adjacent = source->x.dilation == 1 && gather->channels == source->channels;
    int64_t together = adjacent ? taps.end - taps.first : 1;
    for (int64_t tap = taps.first; tap < taps.end; tap += together) {
        void *to = rows + bytes_of(gather, tap * gather->channels);
        const float *from = line + (taps.origin + tap * source->x.dilation) * source->channels;
        int64_t from_stride = source->x.stride * source->channels;
        int64_t length = together * gather->channels;
        if (gather->bf16) {
            gather->bf16->round_rows(to, gather->stride, from, from_stride, count, length);
        } else {
            gather->plan->kernels->copy_rows(to, gather->stride, from, from_stride, count, length);
        }
    }
}

/* Outputs [x, end) of one line of one image. */
static void gather_line(const om_gather *gather, const float *image, int64_t y, int64_t x,
                        int64_t end, char *rows) {
    const om_conv_source *source = gather->source;
    int64_t line_bytes = bytes_of(gather, source->x.size * gather->channels);
    int64_t row_bytes = bytes_of(gather, gather->stride);
    int64_t last_origin = source->width - 1 - (source->x.size - 1) * source->x.dilation;
    om_tap_range down = om_taps_within(&source->y, y, 0, source->height);
    while (x < end) {
        om_tap_range across = om_taps_within(&source->x, x, 0, source->width);
        bool all_across = across.end - across.first == source->x.size;
        int64_t count =
            all_across ? om_min(end - x, (last_origin - across.origin) / source->x.stride + 1) : 1;
        bool padded = !all_across || down.end - down.first < source->y.size;
        for (int64_t row = 0; padded && row < count; row++) {
            memset(rows + row * row_bytes, 0, (size_t)(source->y.size * line_bytes));
        }
        for (int64_t tap = down.first; tap < down.end; tap++) {
            int64_t line = down.origin + tap * source->y.dilation;
            copy_taps(gather, image + line * source->width * source->channels, across, count,
                      rows + tap * line_bytes);
        }
        x += count;
        rows += count * row_bytes;
    }
}

void om_gather_rows(const om_gather *gather, int64_t first_pixel, int64_t count, void *rows) {
    const om_conv_plan *plan = gather->plan;
    const om_conv_source *source = gather->source;
    int64_t image_floats = source->height * source->width * source->channels;
    for (int64_t done = 0; done < count;) {
        int64_t x = (first_pixel + done) % plan->width;
        int64_t line = (first_pixel + done) / plan->width;
        int64_t end = om_min(plan->width, x + count - done);
        gather_line(gather, gather->data + line / plan->height * image_floats, line % plan->height,
                    x, end, (char *)rows + bytes_of(gather, done * gather->stride));
        done += end - x;
    }
}
