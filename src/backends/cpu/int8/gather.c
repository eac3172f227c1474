#include "backends/cpu/int8/gather.h"

enum { CHUNK = OM_GATHER_SLACK };

/* Some taps of one row of the window whose bytes lie together, for some pixels of one line. */
typedef struct piece {
    const om_qconv_plan *plan;
    const uint8_t *line; /* NULL in the padding. */
    int64_t readable;    /* From there to the input's end. */
    int64_t first_tap, taps, channels;
    int64_t first, end;
    uint8_t *rows;
    int64_t stride;
} piece;

static int64_t origin(const piece *part, int64_t x) {
    const om_window_axis *axis = &part->plan->input.x;
    return x * axis->stride + part->first_tap * axis->dilation - axis->pad_before;
}

static bool copies_in_chunks(const piece *part, int64_t x) {
    const om_conv_source *in = &part->plan->input;
    int64_t at = origin(part, x);
    return part->line && at >= 0 && at + part->taps <= in->width &&
           at * in->channels + om_round_up(part->taps * part->channels, CHUNK) <= part->readable;
}

static void copy_exactly(const piece *part, int64_t x) {
    const om_conv_source *in = &part->plan->input;
    uint8_t *to = part->rows + (x - part->first) * part->stride;
    int64_t at = origin(part, x);
    int64_t first = om_max(0, -at);
    int64_t end = om_min(part->taps, in->width - at);
    memset(to, part->plan->input_zero, (size_t)(part->taps * part->channels));
    if (part->line && first < end) {
        memcpy(to + first * part->channels, part->line + (at + first) * in->channels,
               (size_t)((end - first) * part->channels));
    }
}

/* What a last chunk writes too many, the next piece overwrites. */
static inline void copy_chunks(uint8_t *to, int64_t to_stride, const uint8_t *from,
                               int64_t from_stride, int64_t count, int64_t bytes) {
    for (int64_t x = 0; x < count; x++) {
        for (int64_t i = 0; i < bytes; i += CHUNK) {
            memcpy(to + x * to_stride + i, from + x * from_stride + i, CHUNK);
        }
    }
}

static void copy_piece(const piece *part) {
    int64_t first = part->first;
    int64_t end = part->end;
    while (first < end && !copies_in_chunks(part, first)) {
        copy_exactly(part, first++);
    }
    while (first < end && !copies_in_chunks(part, end - 1)) {
        copy_exactly(part, --end);
    }
    if (first >= end) {
        return;
    }
    const om_conv_source *in = &part->plan->input;
    uint8_t *to = part->rows + (first - part->first) * part->stride;
    const uint8_t *from = part->line + origin(part, first) * in->channels;
    int64_t step = in->x.stride * in->channels;
    int64_t bytes = part->taps * part->channels;
    /* A first layer's pieces are this short, and then a constant length saves the inner loop. */
    if (bytes <= CHUNK) {
        copy_chunks(to, part->stride, from, step, end - first, CHUNK);
    } else if (bytes <= (int64_t)2 * CHUNK) {
        copy_chunks(to, part->stride, from, step, end - first, (int64_t)2 * CHUNK);
    } else {
        copy_chunks(to, part->stride, from, step, end - first, bytes);
    }
}

void om_gather_bytes(const om_qconv_call *call, int64_t group, const om_block *block, uint8_t *rows,
                     int64_t stride) {
    const om_qconv_plan *plan = call->plan;
    const om_conv_source *in = &plan->input;
    piece part = {.plan = plan,
                  .taps = plan->groups == 1 && in->x.dilation == 1 ? in->x.size : 1,
                  .channels = in->channels / plan->groups,
                  .stride = stride};
    int64_t line_bytes = in->width * in->channels;
    for (int64_t done = 0; done < block->rows; done += part.end - part.first) {
        int64_t line = (block->first_row + done) / plan->width;
        int64_t image = line / plan->height;
        part.first = (block->first_row + done) % plan->width;
        part.end = om_min(plan->width, part.first + block->rows - done);
        part.rows = rows + done * stride;
        for (int64_t r = 0; r < in->y.size; r++) {
            int64_t y = line % plan->height * in->y.stride + r * in->y.dilation - in->y.pad_before;
            part.line = NULL;
            if (y >= 0 && y < in->height) {
                int64_t at = (image * in->height + y) * line_bytes + group * part.channels;
                part.line = call->input + at;
                part.readable = plan->images * in->height * line_bytes - at;
            }
            for (part.first_tap = 0; part.first_tap < in->x.size; part.first_tap += part.taps) {
                copy_piece(&part);
                part.rows += part.taps * part.channels;
            }
        }
    }
}
