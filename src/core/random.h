/* Counter-based random numbers: a draw depends on its key and its index alone. */
#ifndef OM_CORE_RANDOM_H
#define OM_CORE_RANDOM_H

#include <stddef.h>
#include <stdint.h>

/* Draw number index of the SplitMix64 sequence that starts at key. Also derives keys from keys. */
static inline uint64_t om_random_bits(uint64_t key, uint64_t index) {
    uint64_t bits = key + (index + 1) * UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ (bits >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94d049bb133111eb);
    return bits ^ (bits >> 31);
}

/* Uniform in [low, high). */
static inline float om_random_uniform(uint64_t key, uint64_t index, float low, float high) {
    return low + (high - low) * ((float)(int32_t)(om_random_bits(key, index) >> 40) * 0x1p-24F);
}

/* What is at index in the order of 0 to count - 1 that key picks. */
int64_t om_random_permuted(uint64_t key, int64_t count, int64_t index);

/* Against accidents, not against forgers. */
uint64_t om_hash_bytes(uint64_t hash, const void *bytes, size_t length);

#endif
