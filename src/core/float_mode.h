/* Flushing denormals, which would otherwise make some inputs a hundred times slower than others. */
#ifndef OM_CORE_FLOAT_MODE_H
#define OM_CORE_FLOAT_MODE_H

#include <stdint.h>

#if defined(__x86_64__)
#include <xmmintrin.h>

/* Flush results and operands, round to nearest, mask every exception. */
#define OM_KERNEL_FLOAT_MODE UINT64_C(0x9fc0)

static inline uint64_t om_float_mode_swap(uint64_t mode) {
    uint64_t previous = _mm_getcsr();
    _mm_setcsr((unsigned)mode);
    return previous;
}
#elif defined(__aarch64__)
#define OM_KERNEL_FLOAT_MODE (UINT64_C(1) << 24) /* FPCR.FZ alone. */

static inline uint64_t om_float_mode_swap(uint64_t mode) {
    uint64_t previous = 0;
    __asm__ volatile("mrs %0, fpcr\n\tmsr fpcr, %1" : "=&r"(previous) : "r"(mode) : "memory");
    return previous;
}
#else
#define OM_KERNEL_FLOAT_MODE UINT64_C(0)

static inline uint64_t om_float_mode_swap(uint64_t mode) {
    return mode;
}
#endif

#endif
