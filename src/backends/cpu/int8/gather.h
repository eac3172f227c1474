/* Laying the windows of a block of output pixels out as rows of bytes. */
#ifndef OM_BACKENDS_CPU_INT8_GATHER_H
#define OM_BACKENDS_CPU_INT8_GATHER_H

#include "backends/cpu/int8/conv_plan.h"

/* Each row may be written this far past its taps and channels. */
enum { OM_GATHER_SLACK = 16 };

/* Padding reads as the input's zero point. */
void om_gather_bytes(const om_qconv_call *call, int64_t group, const om_block *block, uint8_t *rows,
                     int64_t stride);

#endif
