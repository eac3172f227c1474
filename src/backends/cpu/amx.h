/* AMX: eight tile registers of up to 16 rows of 64 bytes. Every product here keeps 2x2 tiles of
 * sums in registers 0 to 3, its upper and lower rows of a in 4 and 5, and its left and right
 * columns of b in 6 and 7. A kernel shapes them as it starts and releases them as it ends, since
 * other libraries may use them on the same thread. */
#ifndef OM_BACKENDS_CPU_AMX_H
#define OM_BACKENDS_CPU_AMX_H

#include "backends/cpu/unroll.h"

#include <stdint.h>

enum { AMX_ROWS = 16, AMX_BYTES = 64, AMX_WORDS = AMX_BYTES / 4 };

typedef struct amx_shapes {
    uint8_t palette, reserved[15];
    uint16_t bytes[16];
    uint8_t rows[16];
} amx_shapes;

/* GCC 12's intrinsics do not tell the compiler what memory they touch. */
#ifndef AMX_LOAD /* Tests supply these on processors without them. */
#define AMX_CONFIGURE(shapes) __asm__ volatile("ldtilecfg %0" : : "m"(shapes))
#define AMX_RELEASE() __asm__ volatile("tilerelease")
#define AMX_ZERO(tile) __asm__ volatile("tilezero %tmm" #tile)
// NOLINTBEGIN(bugprone-macro-parentheses): the instruction is a string literal.
#define AMX_ACCESS(instruction, at, stride)                                                        \
    __asm__ volatile(instruction : : "r"(at), "r"((int64_t)(stride)) : "memory")
// NOLINTEND(bugprone-macro-parentheses)
#define AMX_LOAD(tile, from, stride) AMX_ACCESS("tileloadd (%0,%1), %%tmm" #tile, from, stride)
#define AMX_STREAM(tile, from, stride) AMX_ACCESS("tileloaddt1 (%0,%1), %%tmm" #tile, from, stride)
#define AMX_STORE(tile, to, stride) AMX_ACCESS("tilestored %%tmm" #tile ", (%0,%1)", to, stride)
#define AMX_DOT(kind, sums, a, b) __asm__ volatile(#kind " %tmm" #b ", %tmm" #a ", %tmm" #sums)
#endif

/* depth counts words: 4 bytes, or 2 bf16 numbers. */
INLINE void amx_configure(int64_t rows, int64_t depth) {
    amx_shapes shapes = {.palette = 1};
    for (int i = 0; i < 8; i++) {
        shapes.rows[i] = (uint8_t)(i < 6 ? rows : depth);
        shapes.bytes[i] = (uint16_t)(i / 2 == 2 ? 4 * depth : AMX_BYTES);
    }
    AMX_CONFIGURE(shapes);
}

/* One step of depth. Strides are in bytes. */
#define AMX_MULTIPLY(kind, upper, lower, a_stride, load_b, left, right, b_stride)                  \
    do {                                                                                           \
        AMX_LOAD(4, upper, a_stride);                                                              \
        load_b(6, left, b_stride);                                                                 \
        AMX_DOT(kind, 0, 4, 6);                                                                    \
        load_b(7, right, b_stride);                                                                \
        AMX_DOT(kind, 1, 4, 7);                                                                    \
        AMX_LOAD(5, lower, a_stride);                                                              \
        AMX_DOT(kind, 2, 5, 6);                                                                    \
        AMX_DOT(kind, 3, 5, 7);                                                                    \
    } while (0)

INLINE void amx_load_sums(const void *upper, const void *lower, int64_t stride) {
    AMX_LOAD(0, upper, stride);
    AMX_LOAD(1, (const char *)upper + AMX_BYTES, stride);
    AMX_LOAD(2, lower, stride);
    AMX_LOAD(3, (const char *)lower + AMX_BYTES, stride);
}

INLINE void amx_clear_sums(void) {
    AMX_ZERO(0);
    AMX_ZERO(1);
    AMX_ZERO(2);
    AMX_ZERO(3);
}

INLINE void amx_store_sums(void *upper, void *lower, int64_t stride) {
    AMX_STORE(0, upper, stride);
    AMX_STORE(1, (char *)upper + AMX_BYTES, stride);
    AMX_STORE(2, lower, stride);
    AMX_STORE(3, (char *)lower + AMX_BYTES, stride);
}

#endif
