#include "core/random.h"

/* Halves of fewer bits, or fewer rounds, make some orders of a few samples likelier than others. */
enum { LEAST_HALF_BITS = 4, ROUNDS = 12 };

/* A Feistel network permutes a power of four; applying it until the result is below count permutes
 * those. */
int64_t om_random_permuted(uint64_t key, int64_t count, int64_t index) {
    int half = LEAST_HALF_BITS;
    while ((uint64_t)(count - 1) >> half >> half) {
        half++;
    }
    uint64_t mask = (UINT64_C(1) << half) - 1;
    uint64_t value = (uint64_t)index;
    do {
        for (uint64_t round = 0; round < ROUNDS; round++) {
            uint64_t low = value & mask;
            value =
                low << half | ((value >> half ^ om_random_bits(key, low * ROUNDS + round)) & mask);
        }
    } while (value >= (uint64_t)count);
    return (int64_t)value;
}
