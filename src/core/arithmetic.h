/* Small integer helpers. */
#ifndef OM_CORE_ARITHMETIC_H
#define OM_CORE_ARITHMETIC_H

#include <stddef.h>
#include <stdint.h>

#define OM_COUNT(array) (sizeof(array) / sizeof((array)[0]))

static inline int64_t om_min(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t om_max(int64_t a, int64_t b) {
    return a > b ? a : b;
}

/* For a >= 0 and b > 0. */
static inline int64_t om_ceil_div(int64_t a, int64_t b) {
    return (a + b - 1) / b;
}

static inline int64_t om_round_up(int64_t a, int64_t multiple) {
    return om_ceil_div(a, multiple) * multiple;
}

static inline size_t om_align(size_t bytes, size_t alignment) {
    return (bytes + alignment - 1) / alignment * alignment;
}

/* Of count things in a row, the first of one part's: count * part / parts, without the product. */
static inline int64_t om_part_start(int64_t count, int64_t part, int64_t parts) {
    return count / parts * part + count % parts * part / parts;
}

#endif
