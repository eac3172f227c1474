/* A fused loop as orders for the machine of loop_kernels.h. */
#ifndef OM_BACKENDS_CPU_LOOP_PROGRAM_H
#define OM_BACKENDS_CPU_LOOP_PROGRAM_H

#include "backends/cpu/loop_kernels.h"
#include "ops/loop.h"

/* Operands are numbered: the loop's inputs, its results, then chunks of scratch. */
enum {
    OM_FIRST_RESULT = OM_MAX_NODE_INPUTS,
    OM_FIRST_CHUNK = OM_FIRST_RESULT + OM_MAX_NODE_OUTPUTS,
    OM_MAX_OPERANDS = OM_FIRST_CHUNK + OM_MAX_TERMS,
};

/* How a stream's columns lie. One that is the same throughout a block is an input, which the caller
 * spreads over a chunk. */
typedef enum om_columns { OM_ADJACENT, OM_APART, OM_SAME_THROUGHOUT } om_columns;

typedef struct om_loop_program {
    om_order orders[3 * OM_MAX_TERMS + 2 * OM_MAX_NODE_OUTPUTS + 1];
    int chunk_count;
    /* For each reduction, the result whose partials serve it: a variance's give a mean or a sum of
     * the same term too. */
    int served_by[OM_MAX_NODE_OUTPUTS];
} om_loop_program;

/* columns has an entry for each operand before OM_FIRST_CHUNK. */
void om_loop_compile(const om_loop *loop, const om_columns *columns, om_loop_program *program);

#endif
