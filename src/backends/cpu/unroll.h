/* What keeps a kernel's arrays of vectors in registers. */
#ifndef OM_BACKENDS_CPU_UNROLL_H
#define OM_BACKENDS_CPU_UNROLL_H

/* Their loops must unroll, with bounds that inlining has made constant. */
#ifdef OM_ROLLED /* Over emulated instructions, that would take minutes to compile. */
#define INLINE static inline
#define UNROLL
#else
#define INLINE static inline __attribute__((always_inline))
#ifdef __clang__
#define UNROLL _Pragma("clang loop unroll(full)")
#else
#define UNROLL _Pragma("GCC unroll 24")
#endif
#endif

/* Hides a value's history, or the compiler would keep a spilled address for every row of a tile. */
#define OPAQUE(variable) __asm__ volatile("" : "+r"(variable))

#endif
