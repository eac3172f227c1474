/* The microkernels of fused loops. kernels.h has the general terms.
 *
 * A loop is a program for a machine with one register, which is up to OM_CHUNK_FLOATS wide. Running
 * all of it on each chunk in turn keeps sums of products out of memory, and walks all its streams
 * at an even pace, so that they are fetched while it computes. */
#ifndef OM_BACKENDS_CPU_LOOP_KERNELS_H
#define OM_BACKENDS_CPU_LOOP_KERNELS_H

#include "backends/cpu/element_kernels.h"
#include "ops/reduce.h"

#include <math.h>

enum { OM_CHUNK_FLOATS = 128, OM_BLOCK_COLUMNS = 2048 };

/* r is the register, and a, b and c are operands. */
typedef enum om_opcode {
    OM_DO_STOP,
    OM_DO_LOAD,
    OM_DO_STORE,
    OM_DO_GATHER, /* These two for columns that are not adjacent. */
    OM_DO_SCATTER,
    OM_DO_ADD,
    OM_DO_SUB,
    OM_DO_SUB_FROM, /* a - r */
    OM_DO_MUL,
    OM_DO_MUL_ADD,     /* r * a + b */
    OM_DO_ADD_PRODUCT, /* a * b + r */
    OM_DO_RELU,
    OM_DO_GATE,
    OM_DO_GATE_BY, /* gate(a, r) */
    OM_DO_SCALE_SHIFT,
    OM_DO_LOAD_SCALE_SHIFT, /* The two in one order, since a norm's loops are full of them. */
    OM_DO_CALL, /* The element's own kernel, from the operands into the last one and r. */
    /* These fold r into a row of OM_BLOCK_COLUMNS partial results, which the first row starts. The
     * moments take three: the first row itself, then sums of the others' distances from it, and of
     * their squares. So a large mean costs a variance no digits. */
    OM_DO_SUM,
    OM_DO_MAX,
    OM_DO_MOMENTS,
} om_opcode;

typedef struct om_order {
    uint8_t opcode, element;
    uint8_t operands[OM_MAX_ELEMENT_INPUTS + 1];
} om_order;

/* Column c of the present row is at row[c & across], so across is -1, or 0 for one chunk of
 * scratch. To gather or scatter, it is at row[c * across]. */
typedef struct om_operand {
    float *row;
    int64_t across;
} om_operand;

/* An operand that moves from row to row. */
typedef struct om_moving {
    om_operand *operand;
    int64_t down;
    uintptr_t ahead; /* The bytes by which to prefetch it. */
} om_moving;

/* Running it moves the operands on. The first fetch_count of moving are prefetched. */
typedef struct om_machine {
    const om_order *orders;
    const om_operand *operands;
    const om_moving *moving;
    int moving_count, fetch_count;
    const om_element_kernels *elements;
    int64_t rows, columns;
} om_machine;

/* Partial results of a few dozen rows go into totals in double, where long sums lose no digits. */
typedef struct om_fold {
    om_reduction kind;
    const float *partial;
    int64_t rows, columns;
    double *totals, *squares; /* squares for a variance. */
    bool into_one;            /* Or else there is a total for each column. */
} om_fold;

typedef struct om_loop_kernels {
    void (*run)(const om_machine *machine);
    void (*fold)(const om_fold *args);
} om_loop_kernels;

/* Passes NaN on. */
static inline double om_larger(double a, double b) {
    return b > a || isnan(b) ? b : a;
}

#endif
