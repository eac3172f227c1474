/* What the kernel templates share. Each file of this folder is compiled once for each instruction
 * set, behind its vector.h, which defines:
 *
 *   vec, LANES, TILE_VECTORS, ISA_NAME; +, -, *, / and comparisons on vec
 *   vec_splat, vec_load, vec_store, vec_sqrt, vec_fma (a * b + c)
 *   vec_accumulate: sum + a * b, for a float a, in sum's register and in program order. With a
 * register file this full, compilers otherwise shuffle the sums about and spill them.
 *   vec_accumulate_lanes: the same for a vector a
 *   vec_swap: each lane trades places with the one whose index differs in the given bits
 *   vec_load_first, vec_store_first: fewer than LANES floats; the other lanes load as zero
 *   vec_max, vec_relu, vec_cap (the lesser of a value and a bound): all pass NaN on */
#ifndef OM_BACKENDS_CPU_KERNELS_COMMON_H
#define OM_BACKENDS_CPU_KERNELS_COMMON_H

#include "backends/cpu/kernels.h"
#include "backends/cpu/unroll.h"
#include "core/arithmetic.h"

enum { PANEL = TILE_VECTORS * LANES };

/* The address may be past the memory's end. */
INLINE void prefetch_lines_on(const float *at, uintptr_t lines) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    __builtin_prefetch((const void *)((uintptr_t)at + lines * OM_CACHE_LINE));
}

INLINE void fetch(om_walk *walk) {
    __builtin_prefetch((const void *)walk->address, 0, 2); // NOLINT(performance-no-int-to-ptr)
    walk->address += walk->step;
    OPAQUE(walk->address);
}

/* The same for a step that may be longer than a line. */
INLINE void fetch_span(om_walk *walk) {
    for (uintptr_t more = walk->step; more > OM_CACHE_LINE;) {
        more -= OM_CACHE_LINE;
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        __builtin_prefetch((const void *)(walk->address + more), 0, 2);
    }
    fetch(walk);
}

/* Moves a walk that has passed its lookahead's end on to the next, or stops it. */
INLINE void follow(om_lookahead *lookahead, om_walk *walk) {
    if (walk->address >= lookahead->end) {
        const om_lookahead *then = lookahead->then;
        *walk = (om_walk){then ? then->walk.address : walk->address, then ? walk->step : 0};
        lookahead->end = then ? then->end : UINTPTR_MAX;
        lookahead->then = then ? then->then : NULL;
    }
}

/* Even a prefetch that hits costs about as much as a multiply-add, so callers make few. */
INLINE void fetch_lines(uintptr_t *address, uintptr_t count) {
    UNROLL for (uintptr_t i = 0; i < count; i++) {
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        __builtin_prefetch((const void *)(*address + i * OM_CACHE_LINE), 0, 2);
    }
    *address += count * OM_CACHE_LINE;
    OPAQUE(*address);
}

/* count is at least 1, and may be more than a vector holds. */
INLINE vec load_up_to(const float *from, int64_t count) {
    return count >= LANES ? vec_load(from) : vec_load_first(from, (int)count);
}

INLINE void store_up_to(float *to, vec value, int64_t count) {
    if (count >= LANES) {
        vec_store(to, value);
    } else {
        vec_store_first(to, value, (int)count);
    }
}

INLINE vec vec_relu6(vec x) {
    return vec_cap(vec_relu(x), vec_splat(6));
}

INLINE vec vec_hard_sigmoid(vec x) {
    return vec_relu6(x + vec_splat(3)) * vec_splat(1.0F / 6);
}

/* A smooth activation is left for smooth.h to apply afterwards. */
INLINE vec activated(om_activation activation, vec x) {
    switch (activation) {
    case OM_ACTIVATION_RELU:
        return vec_relu(x);
    case OM_ACTIVATION_RELU6:
        return vec_relu6(x);
    case OM_ACTIVATION_HARD_SIGMOID:
        return vec_hard_sigmoid(x);
    case OM_ACTIVATION_HARD_SWISH:
        return x * vec_hard_sigmoid(x);
    default:
        return x;
    }
}

/* For kernels that seldom meet a ramp, and whose code it should stay out of. */
INLINE bool is_usually_plain(om_activation activation) {
    return __builtin_expect(activation <= OM_ACTIVATION_RELU, 1);
}

/* Calls an inline function that takes the activation first, with one branch for all that it does.
 */
#define WITH_CONSTANT(activation, f, ...)                                                          \
    ((activation) == OM_ACTIVATION_RELU6 ? f(OM_ACTIVATION_RELU6, __VA_ARGS__)                     \
     : (activation) == OM_ACTIVATION_NONE || (activation) >= OM_ACTIVATION_SILU                    \
         ? f(OM_ACTIVATION_NONE, __VA_ARGS__)                                                      \
     : (activation) == OM_ACTIVATION_RELU       ? f(OM_ACTIVATION_RELU, __VA_ARGS__)               \
     : (activation) == OM_ACTIVATION_HARD_SWISH ? f(OM_ACTIVATION_HARD_SWISH, __VA_ARGS__)         \
                                                : f(OM_ACTIVATION_HARD_SIGMOID, __VA_ARGS__))

/* Writes up to count sums to a target, from this column of the row at this offset. */
INLINE void finish(const om_target *target, int64_t row_offset, int64_t column, vec sum,
                   int64_t count) {
    if (target->bias) {
        sum += load_up_to(target->bias + column, count);
    }
    if (target->residual) {
        sum += load_up_to(target->residual + row_offset + column, count);
    }
    store_up_to(target->data + row_offset + column, activated(target->activation, sum), count);
}

#endif
