/* The integer kernels of one instruction set. */
#ifndef OM_BACKENDS_CPU_INT8_KERNELS_H
#define OM_BACKENDS_CPU_INT8_KERNELS_H

#include "backends/cpu/int8/byte_kernels.h"
#include "backends/cpu/int8/conv_kernels.h"

typedef struct om_int8_kernels {
    const char *isa;
    int lanes; /* Of 32 bits. */
    om_qconv_kernels conv;
    om_byte_kernels bytes;
} om_int8_kernels;

extern const om_int8_kernels om_int8_generic, om_int8_avx2, om_int8_avx_vnni, om_int8_avx512_vnni,
    om_int8_amx, om_int8_neon_dot;

#endif
