#version 450
#extension GL_GOOGLE_include_directive : require
// A fused loop. Its program is specialization constants, so the driver compiles just that program.
// Axes count from the innermost. The SMALL form suits a device with 8 bindings, and compiles sooner.
#include "common.glsl"
#include "elements.glsl"
#include "totals.glsl"

CONSTANT(1, ROWS);    // The threads of a group that share one reduction.
CONSTANT(2, WIDTH);   // 1 or 4 elements at a time.
CONSTANT(3, RANK);
CONSTANT(4, REDUCED); // A mask of axes.
layout(push_constant) uniform arguments { int dims[8], kept, members, blocks, members_a_part; };

#ifdef SMALL
#define INPUTS(X) X(0) X(1) X(2) X(3) X(4)
#define RESULTS(X) X(0) X(1) X(2)
#define FIRST_RESULT 5
#define INSTRUCTIONS(X) X(0) X(1) X(2) X(3) X(4) X(5)
#else
#define INPUTS(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11)
#define RESULTS(X) X(0) X(1) X(2) X(3)
#define FIRST_RESULT 12
#define INSTRUCTIONS(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) \
    X(13) X(14) X(15) X(16) X(17) X(18) X(19) X(20) X(21) X(22) X(23)
#endif

// An order has 4 bits for each axis that an operand has, from its innermost: 1 more than the axis.
// An input that is absent has the order -1.
#define DECLARE_INPUT(i) \
    CONSTANT(5 + i, INPUT_ORDER_##i); \
    INPUT(i, float, floats_##i); \
    INPUT(i, vec4, vectors_##i);
INPUTS(DECLARE_INPUT)

// A result is its term and then, from bit 8, its reduction; or -1. That of a reduction is its parts.
#define DECLARE_RESULT(i) \
    CONSTANT(17 + i, RESULT_ORDER_##i); \
    CONSTANT(21 + i, RESULT_##i); \
    OUTPUT(FIRST_RESULT + i, float, result_floats_##i); \
    OUTPUT(FIRST_RESULT + i, vec4, result_vectors_##i);
RESULTS(DECLARE_RESULT)

// An instruction is 6 bits of its element, or 0 for none, and then 6 for each of its terms.
#define DECLARE_INSTRUCTION(i) CONSTANT(25 + i, INSTRUCTION_##i);
INSTRUCTIONS(DECLARE_INSTRUCTION)

int place[8];
vec4 terms[12 + 24];

int digit(inout int index, int axis, int mask) {
    return mask >> (axis + 1) == 0 ? index : take(index, dims[axis]);
}

void find_place(int kept_index, int member) {
    FOR(axis, 8) {
        if ((REDUCED >> axis & 1) != 0) {
            place[axis] = digit(member, axis, REDUCED);
        } else if (axis < RANK) {
            place[axis] = digit(kept_index, axis, ((1 << RANK) - 1) & ~REDUCED);
        }
    }
}

int index_in(int order) {
    int index = 0;
    FOR(i, 8) {
        int axis = (order >> (28 - 4 * i) & 15) - 1;
        if (axis >= 0) {
            index = index * dims[axis & 7] + place[axis & 7];
        }
    }
    return index;
}

bool is_vector(int order) {
    return WIDTH == 4 && (order & 15) == 1;
}

#define LOAD(i) \
    if (INPUT_ORDER_##i != -1) { \
        int index = index_in(INPUT_ORDER_##i); \
        terms[i] = is_vector(INPUT_ORDER_##i) ? vectors_##i[index >> 2] : vec4(floats_##i[index]); \
    }

#define TERM(code, n) terms[code >> (6 + 6 * n) & 63]
#define RUN(i) \
    if (INSTRUCTION_##i != 0) { \
        terms[12 + i] = element(INSTRUCTION_##i & 63, TERM(INSTRUCTION_##i, 0), \
            TERM(INSTRUCTION_##i, 1), TERM(INSTRUCTION_##i, 2), TERM(INSTRUCTION_##i, 3)); \
    }

#define START(i) total total_##i = empty_total(RESULT_##i >> 8);

#define TAKE(i) \
    if (RESULT_##i >> 8 > 0) { \
        total_##i = merged(RESULT_##i >> 8, total_##i, total(terms[RESULT_##i & 63], vec4(0), 1.0)); \
    } else if (RESULT_##i >= 0 && WIDTH == 4) { \
        result_vectors_##i[index_in(RESULT_ORDER_##i) >> 2] = terms[RESULT_##i & 63]; \
    } else if (RESULT_##i >= 0) { \
        result_floats_##i[index_in(RESULT_ORDER_##i)] = terms[RESULT_##i & 63].x; \
    }

#define CONCLUDE(i) \
    if (RESULT_##i >> 8 > 0) { \
        total sum = merged_down(RESULT_##i >> 8, total_##i, row, ROWS, rows_first ? 1 : across); \
        for (int lane = 0; row == 0 && live && lane < WIDTH; lane++) { \
            result_vectors_##i[part * kept + index + lane] = \
                vec4(sum.value[lane], sum.spread[lane], sum.count, 0); \
        } \
    }

void main() {
    bool rows_first = (REDUCED & 1) != 0;
    int across = THREADS / ROWS;
    int row = rows_first ? THREAD % ROWS : THREAD / across;
    int column = rows_first ? THREAD / ROWS : THREAD % across;
    int part = group_index();
    int index = (take(part, blocks) * across + column) * WIDTH;
    int first = part * members_a_part;
    bool live = index < kept && (part == 0 || first < members);
    RESULTS(START)
    int end = !live ? 0 : REDUCED == 0 ? 1 : min(members, first + members_a_part);
    for (int member = first + row; member < end; member += ROWS) {
        find_place(index, member);
        INPUTS(LOAD)
        INSTRUCTIONS(RUN)
        RESULTS(TAKE)
    }
    RESULTS(CONCLUDE)
}
