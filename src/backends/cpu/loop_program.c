#include "backends/cpu/loop_program.h"

#include "core/arithmetic.h"

enum { NONE = -1 };

typedef struct writer {
    const om_loop *loop;
    const om_columns *columns;
    om_loop_program *program;
    int order_count;
    int in_register;
    int operand_of[OM_MAX_TERMS];   /* Where a term can be read. */
    int readers_left[OM_MAX_TERMS]; /* Among the instructions. */
} writer;

static om_order *put(writer *w, om_opcode opcode, int operand) {
    om_order *order = &w->program->orders[w->order_count++];
    *order = (om_order){.opcode = (uint8_t)opcode, .operands = {(uint8_t)operand}};
    return order;
}

static int new_chunk(writer *w) {
    return OM_FIRST_CHUNK + w->program->chunk_count++;
}

/* Before the register changes. The next order reads it there this many times. */
static void save_register(writer *w, int reads) {
    int term = w->in_register;
    if (term != NONE && w->operand_of[term] == NONE && w->readers_left[term] > reads) {
        w->operand_of[term] = new_chunk(w);
        put(w, OM_DO_STORE, w->operand_of[term]);
    }
}

static void load(writer *w, int term) {
    if (w->in_register != term) {
        save_register(w, 0);
        put(w, OM_DO_LOAD, w->operand_of[term]);
        w->in_register = term;
    }
}

static void deliver(writer *w, int term) {
    for (int i = 0; i < w->loop->result_count; i++) {
        om_reduction kind = w->loop->results[i].reduction;
        int operand = OM_FIRST_RESULT + i;
        if (w->loop->results[i].term != term || w->program->served_by[i] != i) {
            continue;
        }
        load(w, term);
        if (kind) {
            put(w,
                kind == OM_REDUCTION_VARIANCE ? OM_DO_MOMENTS
                : kind == OM_REDUCTION_MAX    ? OM_DO_MAX
                                              : OM_DO_SUM,
                operand);
        } else if (w->columns[operand] == OM_ADJACENT) {
            put(w, OM_DO_STORE, operand);
            w->operand_of[term] = operand;
        } else {
            put(w, OM_DO_SCATTER, operand);
        }
    }
}

/* By the input that is in the register; OM_DO_STOP where there is none. A factor may swap sides, as
 * the other operands keep their order. */
static const om_opcode opcodes[OM_ELEMENTS][OM_MAX_ELEMENT_INPUTS] = {
    [OM_ELEMENT_ADD] = {OM_DO_ADD, OM_DO_ADD},
    [OM_ELEMENT_SUB] = {OM_DO_SUB, OM_DO_SUB_FROM},
    [OM_ELEMENT_MUL] = {OM_DO_MUL, OM_DO_MUL},
    [OM_ELEMENT_MUL_ADD] = {OM_DO_MUL_ADD, OM_DO_MUL_ADD, OM_DO_ADD_PRODUCT},
    [OM_ELEMENT_RELU] = {OM_DO_RELU},
    [OM_ELEMENT_GATE] = {OM_DO_GATE, OM_DO_GATE_BY},
    [OM_ELEMENT_SCALE_SHIFT] = {OM_DO_SCALE_SHIFT},
};

/* The input that the instruction takes in the register; or NONE, and then all are operands. */
static int register_input(const writer *w, const om_instruction *instruction) {
    const om_opcode *by_position = opcodes[instruction->element];
    for (int i = 0; i < instruction->arity; i++) {
        if (instruction->terms[i] == w->in_register && by_position[i]) {
            return i;
        }
    }
    bool loads = by_position[0] && instruction->element != OM_ELEMENT_SCALE_SHIFT;
    return loads || instruction->element == OM_ELEMENT_COPY ? 0 : NONE;
}

static void write_instruction(writer *w, const om_instruction *instruction, int term) {
    int position = register_input(w, instruction);
    if (position != NONE) {
        load(w, instruction->terms[position]);
    }
    save_register(w, position != NONE);
    om_opcode opcode = position != NONE ? opcodes[instruction->element][position]
                       : instruction->element == OM_ELEMENT_SCALE_SHIFT ? OM_DO_LOAD_SCALE_SHIFT
                                                                        : OM_DO_CALL;
    om_order *order = instruction->element == OM_ELEMENT_COPY ? NULL : put(w, opcode, 0);
    for (int i = 0, next = 0; i < instruction->arity; i++) {
        w->readers_left[instruction->terms[i]]--;
        if (order && i != position) {
            order->operands[next++] = (uint8_t)w->operand_of[instruction->terms[i]];
        }
    }
    if (opcode == OM_DO_CALL && order) {
        for (int i = instruction->arity; i < OM_MAX_ELEMENT_INPUTS; i++) {
            order->operands[i] = order->operands[0];
        }
        order->element = instruction->element;
        w->operand_of[term] = new_chunk(w);
        order->operands[OM_MAX_ELEMENT_INPUTS] = (uint8_t)w->operand_of[term];
    }
    w->in_register = term;
}

static void share_moments(const om_loop *loop, int *served_by) {
    for (int i = 0; i < loop->result_count; i++) {
        om_reduction kind = loop->results[i].reduction;
        served_by[i] = i;
        for (int j = 0; j < loop->result_count; j++) {
            if ((kind == OM_REDUCTION_SUM || kind == OM_REDUCTION_MEAN) &&
                loop->results[j].reduction == OM_REDUCTION_VARIANCE &&
                loop->results[j].term == loop->results[i].term) {
                served_by[i] = j;
            }
        }
    }
}

void om_loop_compile(const om_loop *loop, const om_columns *columns, om_loop_program *program) {
    writer w = {.loop = loop, .columns = columns, .program = program, .in_register = NONE};
    program->chunk_count = 0;
    share_moments(loop, program->served_by);
    for (int term = 0; term < OM_MAX_TERMS; term++) {
        w.operand_of[term] = term < loop->input_count && columns[term] != OM_APART ? term : NONE;
    }
    for (int i = 0; i < loop->instruction_count; i++) {
        for (int j = 0; j < loop->instructions[i].arity; j++) {
            w.readers_left[loop->instructions[i].terms[j]]++;
        }
    }
    for (int input = 0; input < loop->input_count; input++) {
        if (columns[input] == OM_APART) {
            save_register(&w, 0);
            put(&w, OM_DO_GATHER, input);
            w.in_register = input;
        }
        deliver(&w, input);
    }
    for (int i = 0; i < loop->instruction_count; i++) {
        write_instruction(&w, &loop->instructions[i], OM_MAX_NODE_INPUTS + i);
        deliver(&w, OM_MAX_NODE_INPUTS + i);
    }
    put(&w, OM_DO_STOP, 0);
}
