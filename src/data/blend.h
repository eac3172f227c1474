/* The inner loop of resizing: weighted sums of whole lines of bytes. Every instruction set gives
 * the same values. */
#ifndef OM_DATA_BLEND_H
#define OM_DATA_BLEND_H

#include "data/filter.h"

/* Lines of length bytes, stride apart, become count lines without gaps. */
void om_blend_lines(om_isa isa, const uint8_t *from, size_t stride, size_t length,
                    const om_sample_taps *taps, int32_t count, uint8_t *to);

/* The last block of a line steps back over the one before, so that none is partial. */
static inline size_t om_block_start(size_t at, size_t block, size_t length) {
    return at + block <= length ? at : length - block;
}

#endif
