/* AMX's instructions in plain C, as Intel describes them, for processors that lack them. Sanitizers
 * see these loads and stores, and not the real ones. */
#ifndef OM_TESTS_BACKENDS_EMULATED_AMX_H
#define OM_TESTS_BACKENDS_EMULATED_AMX_H

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef struct emulated_tile {
    int rows, bytes;
    union {
        uint8_t u8[64];
        int8_t i8[64];
        uint32_t u32[16];
        float f32[16];
    } row[16];
} emulated_tile;

static _Thread_local emulated_tile emulated_tiles[8];

static inline void shape_tiles(const uint8_t *rows, const uint16_t *bytes) {
    for (int i = 0; i < 8; i++) {
        emulated_tiles[i] = (emulated_tile){rows ? rows[i] : 0, rows ? bytes[i] : 0, {{{0}}}};
    }
}

static __attribute__((noinline)) void load_tile(emulated_tile *t, const void *from,
                                                int64_t stride) {
    for (int r = 0; r < t->rows; r++) {
        memcpy(&t->row[r], (const char *)from + r * stride, (size_t)t->bytes);
    }
}

static __attribute__((noinline)) void store_tile_rows(const emulated_tile *t, void *to,
                                                      int64_t stride) {
    for (int r = 0; r < t->rows; r++) {
        memcpy((char *)to + r * stride, &t->row[r], (size_t)t->bytes);
    }
}

static inline void add_tdpbusd(emulated_tile *sums, const emulated_tile *a, const emulated_tile *b,
                               int r, int k, int c) {
    for (int i = 0; i < 4; i++) {
        sums->row[r].u32[c] += (uint32_t)(a->row[r].u8[4 * k + i] * b->row[k].i8[4 * c + i]);
    }
}

static inline float half_of(uint32_t pair, int half) {
    uint32_t bits = half ? pair >> 16 << 16 : pair << 16;
    float value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline void add_tdpbf16ps(emulated_tile *sums, const emulated_tile *a,
                                 const emulated_tile *b, int r, int k, int c) {
    for (int i = 0; i < 2; i++) {
        sums->row[r].f32[c] += half_of(a->row[r].u32[k], i) * half_of(b->row[k].u32[c], i);
    }
}

/* The processor faults on shapes that do not fit. */
#define DEFINE_TILE_DOT(kind)                                                                      \
    static __attribute__((noinline, unused)) void emulate_##kind(                                  \
        emulated_tile *sums, const emulated_tile *a, const emulated_tile *b) {                     \
        if (!sums->rows || sums->rows != a->rows || a->bytes != 4 * b->rows ||                     \
            sums->bytes != b->bytes) {                                                             \
            abort();                                                                               \
        }                                                                                          \
        for (int r = 0; r < a->rows; r++) {                                                        \
            for (int k = 0; k < b->rows; k++) {                                                    \
                for (int c = 0; c < b->bytes / 4; c++) {                                           \
                    add_##kind(sums, a, b, r, k, c);                                               \
                }                                                                                  \
            }                                                                                      \
        }                                                                                          \
    }
DEFINE_TILE_DOT(tdpbusd)
DEFINE_TILE_DOT(tdpbf16ps)

#define AMX_CONFIGURE(shapes) shape_tiles((shapes).rows, (shapes).bytes)
#define AMX_RELEASE() shape_tiles(NULL, NULL)
#define AMX_ZERO(tile) memset(emulated_tiles[tile].row, 0, sizeof emulated_tiles[tile].row)
#define AMX_LOAD(tile, from, stride) load_tile(&emulated_tiles[tile], from, stride)
#define AMX_STREAM AMX_LOAD
#define AMX_STORE(tile, to, stride) store_tile_rows(&emulated_tiles[tile], to, stride)
#define AMX_DOT(kind, sums, a, b)                                                                  \
    emulate_##kind(&emulated_tiles[sums], &emulated_tiles[a], &emulated_tiles[b])

#endif
