#include "data/blend.h"

#include <string.h>

#ifdef __x86_64__
#include <immintrin.h>
#endif

enum { HALF = 1 << (OM_WEIGHT_BITS - 1) };

/* from is the line of the first tap. */
typedef void line_fn(const uint8_t *from, size_t stride, size_t length, om_sample_taps taps,
                     uint8_t *to);

static void blend_bytes(const uint8_t *from, size_t stride, size_t length, om_sample_taps taps,
                        uint8_t *to) {
    for (size_t at = 0; at < length; at++) {
        uint32_t sum = HALF;
        for (int32_t t = 0; t < taps.count; t++) {
            sum += from[(size_t)t * stride + at] * (uint32_t)taps.weights[t];
        }
        int32_t level = (int32_t)sum >> OM_WEIGHT_BITS;
        level = level < 0 ? 0 : level;
        to[at] = (uint8_t)(level > UINT8_MAX ? UINT8_MAX : level);
    }
}

typedef uint32_t words __attribute__((vector_size(16)));
typedef int32_t signed_words __attribute__((vector_size(16)));

static inline words to_levels(words sums) {
    signed_words levels = (signed_words)(sums + HALF) >> OM_WEIGHT_BITS;
    levels &= levels > 0;
    return (words)(levels | (levels > UINT8_MAX)) & UINT8_MAX;
}

/* Widening bytes would cost more than multiplying them, so they stay four to a word. Modulo 2^32,
 * the sum over words shifted down to some byte is that byte's sum plus 256 times the sum over words
 * shifted down to the next. */
static void blend_words(const uint8_t *from, size_t stride, size_t length, om_sample_taps taps,
                        uint8_t *to) {
    for (size_t at = 0; at < length; at += sizeof(words)) {
        size_t start = om_block_start(at, sizeof(words), length);
        words first = {0};
        words second = {0};
        words third = {0};
        words fourth = {0};
        for (int32_t t = 0; t < taps.count; t++) {
            words bytes;
            memcpy(&bytes, from + (size_t)t * stride + start, sizeof bytes);
            uint32_t weight = (uint32_t)taps.weights[t];
            first += bytes * weight;
            second += (bytes >> 8) * weight;
            third += (bytes >> 16) * weight;
            fourth += (bytes >> 24) * weight;
        }
        words levels = to_levels(first - (second << 8)) | to_levels(second - (third << 8)) << 8 |
                       to_levels(third - (fourth << 8)) << 16 | to_levels(fourth) << 24;
        memcpy(to + start, &levels, sizeof levels);
    }
}

#ifdef __x86_64__
#define AVX2 __attribute__((target("avx2")))

/* Widens one quarter of each half's bytes, which is the order that packing undoes. */
AVX2 static inline __m256i add_quarter(__m256i sums, __m256i bytes, int quarter, __m256i weight) {
    __m256i picks = _mm256_add_epi32(_mm256_setr_epi32(0, 1, 2, 3, 0, 1, 2, 3),
                                     _mm256_set1_epi32(-256 + 4 * quarter));
    return _mm256_add_epi32(sums, _mm256_mullo_epi32(_mm256_shuffle_epi8(bytes, picks), weight));
}

AVX2 static inline __m256i narrow(__m256i low, __m256i high) {
    return _mm256_packs_epi32(_mm256_srai_epi32(low, OM_WEIGHT_BITS),
                              _mm256_srai_epi32(high, OM_WEIGHT_BITS));
}

AVX2 static void blend_avx2(const uint8_t *from, size_t stride, size_t length, om_sample_taps taps,
                            uint8_t *to) {
    for (size_t at = 0; at < length; at += sizeof(__m256i)) {
        size_t start = om_block_start(at, sizeof(__m256i), length);
        __m256i first = _mm256_set1_epi32(HALF);
        __m256i second = first;
        __m256i third = first;
        __m256i fourth = first;
        for (int32_t t = 0; t < taps.count; t++) {
            __m256i bytes = _mm256_loadu_si256((const void *)(from + (size_t)t * stride + start));
            __m256i weight = _mm256_set1_epi32(taps.weights[t]);
            first = add_quarter(first, bytes, 0, weight);
            second = add_quarter(second, bytes, 1, weight);
            third = add_quarter(third, bytes, 2, weight);
            fourth = add_quarter(fourth, bytes, 3, weight);
        }
        _mm256_storeu_si256((void *)(to + start),
                            _mm256_packus_epi16(narrow(first, second), narrow(third, fourth)));
    }
}
#endif

static line_fn *choose_loop(om_isa isa, size_t length) {
#ifdef __x86_64__
    if (isa >= OM_ISA_AVX2 && length >= sizeof(__m256i)) {
        return blend_avx2;
    }
#endif
    (void)isa;
    return length >= sizeof(words) ? blend_words : blend_bytes;
}

void om_blend_lines(om_isa isa, const uint8_t *from, size_t stride, size_t length,
                    const om_sample_taps *taps, int32_t count, uint8_t *to) {
    line_fn *blend = choose_loop(isa, length);
    for (int32_t i = 0; i < count; i++, to += length) {
        blend(from + (size_t)taps[i].first * stride, stride, length, taps[i], to);
    }
}
