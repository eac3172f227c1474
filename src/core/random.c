#include "core/random.h"

#include <string.h>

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

uint64_t om_hash_bytes(uint64_t hash, const void *bytes, size_t length) {
    const uint8_t *rest = bytes;
    uint64_t sum = length;
    for (uint64_t index = 0; length > 0; index++) {
        uint64_t word = 0;
        size_t taken = length < sizeof word ? length : sizeof word;
        if (taken == sizeof word) {
            memcpy(&word, rest, sizeof word); /* One load, where the other is a call. */
        } else {
            memcpy(&word, rest, taken);
        }
        sum += om_random_bits(word, index);
        rest += taken;
        length -= taken;
    }
    return om_random_bits(hash, sum);
}
