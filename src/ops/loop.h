/* Elementwise ops and reductions of one shape, fused into one pass over memory. Only passes make
 * it. */
#ifndef OM_OPS_LOOP_H
#define OM_OPS_LOOP_H

#include "ops/elementwise.h"
#include "ops/reduce.h"

enum { OM_MAX_INSTRUCTIONS = 96, OM_MAX_TERMS = OM_MAX_NODE_INPUTS + OM_MAX_INSTRUCTIONS };

/* Terms are numbered: the node's inputs, then from OM_MAX_NODE_INPUTS each instruction's result. */
typedef struct om_instruction {
    uint8_t element, arity;
    uint8_t terms[OM_MAX_ELEMENT_INPUTS];
} om_instruction;

typedef struct om_loop_result {
    uint8_t term;
    uint8_t reduction; /* OM_REDUCTION_NONE stores the term. */
} om_loop_result;

/* Inputs broadcast to shape. All that is reduced has one shape. */
typedef struct om_loop {
    om_shape shape;
    om_layout layout; /* The order in which to walk. */
    int input_count, instruction_count, result_count;
    om_instruction instructions[OM_MAX_INSTRUCTIONS];
    om_loop_result results[OM_MAX_NODE_OUTPUTS];
    char summary[OM_NAME_BYTES]; /* Its ops' names. */
} om_loop;

extern const om_op om_op_loop;

/* a * b + c, rounded once. Fusion makes it before any value is copied, so that a value computed
 * twice is the same both times. */
extern const om_op om_op_mul_add;

/* Whether node is a loop that is done with each element of an input before it stores out's. */
bool om_loop_may_overwrite(const om_node *node, const om_value *out, int input);

#endif
