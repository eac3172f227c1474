/* What the two bf16 products on AMX share: cutting a depth into steps, and prefetching meanwhile.
 */
#ifndef OM_BACKENDS_CPU_BF16_AMX_STEPS_H
#define OM_BACKENDS_CPU_BF16_AMX_STEPS_H

#include "backends/cpu/amx.h"
#include "backends/cpu/bf16/kernels.h"
#include "backends/cpu/kernels/common.h"

enum { HALF_PANEL = PANEL / 2, FLOAT_BYTES = sizeof(float) };

/* Pairs in each step. A last one that is short multiplies copies that end in zeros. */
INLINE int64_t step_depth(int64_t depth) {
    return depth ? om_ceil_div(depth, om_ceil_div(depth, AMX_WORDS)) : 1;
}

typedef struct padded_tile {
    _Alignas(OM_CACHE_LINE) float rows[AMX_ROWS][AMX_WORDS];
} padded_tile;

static inline void pad_tile(padded_tile *to, const float *from, int64_t stride, int64_t rows,
                            int64_t columns) {
    for (int64_t r = 0; r < AMX_ROWS; r++) {
        vec_store(to->rows[r], r < rows ? load_up_to(from + r * stride, columns) : vec_splat(0));
    }
}

/* Prefetches, so many to a step. */
typedef struct line_walk {
    uintptr_t address, end;
    int64_t per_step;
} line_walk;

INLINE line_walk walk_over(uintptr_t address, int64_t bytes, int64_t steps) {
    return (line_walk){address, address + (uintptr_t)bytes,
                       om_ceil_div(bytes, om_max(1, steps) * OM_CACHE_LINE)};
}

INLINE void walk_on(line_walk *walk) {
    for (int64_t i = 0; i < walk->per_step && walk->address < walk->end; i++) {
        fetch_lines(&walk->address, 1);
    }
}

#endif
