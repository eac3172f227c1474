#include "command.h"

#include "output.h"
#include "ranks.h"

#include <popt.h>
#include <stdlib.h>

enum { MAX_FLAGS = 64 };

typedef struct parser {
    const flag *flags[MAX_FLAGS];
    struct poptOption table[MAX_FLAGS + 1]; /* Row i describes flags[i], and yields i + 1. */
    char **values;                          /* Those that popt has handed over. */
    int value_count;
    poptContext popt;
} parser;

static bool wants_json, wants_help;

const flag common_flags[] = {
    {"json", NULL, "Print JSON", .read = read_switch, .target = &wants_json},
    {"help", NULL, "Show the command's help", .read = read_switch, .target = &wants_help},
    {0},
};

const flag *command_flag(const command *self, int index) {
    for (int i = 0; i <= MAX_FLAG_LISTS; i++) {
        const flag *each = i < MAX_FLAG_LISTS ? self->flags[i] : common_flags;
        for (; each && each->name; each++) {
            if (index-- == 0) {
                return each;
            }
        }
    }
    return NULL;
}

static void add_flags(parser *self, const command *chosen) {
    const flag *each = NULL;
    for (int row = 0; row < MAX_FLAGS && (each = command_flag(chosen, row)); row++) {
        self->flags[row] = each;
        self->table[row] = (struct poptOption){
            .longName = each->name,
            .shortName = each->target == &wants_help ? 'h' : '\0',
            .argInfo = each->value ? POPT_ARG_STRING : POPT_ARG_NONE,
            .val = row + 1,
            .descrip = each->help,
            .argDescrip = each->value,
        };
    }
}

static int read_flags(parser *self, const char *command_name) {
    int result = 0;
    while ((result = poptGetNextOpt(self->popt)) > 0) {
        const flag *found = self->flags[result - 1];
        char *value = NULL;
        if (found->value) {
            value = self->values[self->value_count++] = allocated(poptGetOptArg(self->popt));
        }
        int status = found->read(found, value);
        if (status != STATUS_OK) {
            return status;
        }
    }
    if (result < -1) {
        return FAIL(STATUS_USAGE, "%s: %s (see ommat help %s)", poptBadOption(self->popt, 0),
                    poptStrerror(result), command_name);
    }
    return STATUS_OK;
}

static void print_help(const command *self, poptContext popt) {
    char usage[128];
    snprintf(usage, sizeof usage, "ommat %s %s [OPTION...]", self->name, self->operands);
    poptSetOtherOptionHelp(popt, usage);
    printf("%s\n\n", self->summary);
    poptPrintHelp(popt, stdout, 0);
    printf("\nExample:\n  %s\n", self->example);
}

static int read_operands(const command *self, poptContext popt, invocation *call) {
    call->operands = poptGetArgs(popt);
    while (call->operands && call->operands[call->operand_count]) {
        call->operand_count++;
    }
    bool too_few = call->operand_count < self->fewest_operands;
    if (too_few || call->operand_count > self->most_operands) {
        return FAIL(STATUS_USAGE, "too %s arguments: the usage is ommat %s %s (see --help)",
                    too_few ? "few" : "many", self->name, self->operands);
    }
    return STATUS_OK;
}

static int read_and_run(const command *self, int count, const char **arguments) {
    parser reader = {.values = allocated(calloc((size_t)count + 1, sizeof(char *)))};
    add_flags(&reader, self);
    reader.popt =
        allocated(poptGetContext(NULL, count, arguments, reader.table, POPT_CONTEXT_KEEP_FIRST));

    int status = read_flags(&reader, self->name);
    if (status == STATUS_OK && wants_help) {
        print_help(self, reader.popt);
    } else if (status == STATUS_OK) {
        invocation call = {.json = wants_json};
        status = read_operands(self, reader.popt, &call);
        status = status == STATUS_OK ? self->run(&call) : status;
    }

    poptFreeContext(reader.popt);
    for (int i = 0; i < reader.value_count; i++) {
        free(reader.values[i]);
    }
    free(reader.values);
    return status;
}

int invoke_command(const command *self, int count, const char **arguments) {
    int status = self->spreads ? join_ranks() : STATUS_OK;
    return status == STATUS_OK ? leave_ranks(read_and_run(self, count, arguments)) : status;
}
